package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/jsonmessage"

	"flightbench/harness/internal/guest/tail"
)

// ErrNoImage means that the engine has no image of that name.
var ErrNoImage = errors.New("the engine has no such image")

const inputsLabel = "flightbench.inputs"

// An Image is one of the engine's images.
type Image struct {
	Name, ID string
	// Content is a digest of the image's files and of how it starts. Unlike the
	// id, it is the same in every image store.
	Content      string
	Architecture string
	// Inputs is BuildSpec.Inputs, if Build made the image or an image that it extends.
	Inputs  string
	Volumes []string
	// User is who the image runs as. It is empty for root.
	User string
	// Command is what the image runs: its entry point and its arguments.
	Command []string
	env     []string
	labels  map[string]string
}

// Label returns the value of one of the image's labels.
func (i Image) Label(name string) string {
	return i.labels[name]
}

// Getenv returns the value that the image gives an environment variable.
func (i Image) Getenv(name string) string {
	for _, entry := range i.env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Image looks an image up by name or id.
func (e *Engine) Image(ctx context.Context, name string) (Image, error) {
	found, err := e.api.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		err = ErrNoImage
	}
	if err != nil {
		return Image{}, fmt.Errorf("image %s: %w", name, err)
	}
	result := Image{Name: name, ID: found.ID, Architecture: found.Architecture}
	content := sha256.New()
	fmt.Fprintf(content, "%q %q", found.Architecture, found.RootFS.Layers)
	if config := found.Config; config != nil {
		result.Inputs, result.env = config.Labels[inputsLabel], config.Env
		result.Command, result.labels = slices.Concat(config.Entrypoint, config.Cmd), config.Labels
		result.User = config.User
		result.Volumes = slices.Sorted(maps.Keys(config.Volumes))
		fmt.Fprintf(content, "%q %q %q %q %q %q",
			config.Env, config.Entrypoint, config.Cmd, config.User, cmp.Or(config.WorkingDir, "/"), result.Volumes)
	}
	result.Content = fmt.Sprintf("sha256:%x", content.Sum(nil))
	return result, nil
}

// NativeImage looks up an image that is going to be run. It refuses an image of another
// architecture, which the engine might run under emulation.
func (e *Engine) NativeImage(ctx context.Context, name string) (Image, error) {
	image, err := e.Image(ctx, name)
	if err == nil && image.Architecture != "" && image.Architecture != e.Info.Architecture {
		return Image{}, fmt.Errorf("the image %s is for %s and the engine is %s, "+
			"so it could only be measured under emulation: pull or build it with --platform=linux/%[3]s",
			name, image.Architecture, e.Info.Architecture)
	}
	return image, err
}

// A BuildSpec is an image to build.
type BuildSpec struct {
	Name string
	// Context is a tar archive with a Dockerfile at its root.
	Context io.Reader
	Args    map[string]*string
	// Inputs is a digest of everything that the image depends on.
	Inputs string
}

// Build runs the classic builder, which every supported engine has. The user's
// proxies go as the predefined arguments, which a builder keeps out of the image.
func (e *Engine) Build(ctx context.Context, spec BuildSpec) (Image, error) {
	arguments := maps.Clone(e.proxies)
	maps.Copy(arguments, spec.Args)
	response, err := e.api.ImageBuild(ctx, spec.Context, build.ImageBuildOptions{
		Version: build.BuilderV1, Tags: []string{spec.Name}, BuildArgs: arguments,
		Labels: map[string]string{ownerLabel: "image", inputsLabel: spec.Inputs},
		Remove: true, ForceRemove: true,
	})
	if err := follow(response.Body, err); err != nil {
		return Image{}, fmt.Errorf("build %s: %w", spec.Name, err)
	}
	// A user's Dockerfile may start from an image of any architecture.
	return e.NativeImage(ctx, spec.Name)
}

// Import makes an image from a tar archive of a root folder.
func (e *Engine) Import(ctx context.Context, name string, archive io.Reader) (Image, error) {
	err := follow(e.api.ImageImport(ctx, image.ImportSource{Source: archive, SourceName: "-"}, name,
		image.ImportOptions{Changes: []string{"LABEL " + ownerLabel + "=image"}}))
	if err != nil {
		return Image{}, fmt.Errorf("import %s: %w", name, err)
	}
	return e.Image(ctx, name)
}

// Pull fetches an image from its registry, without logging in.
func (e *Engine) Pull(ctx context.Context, name string) (Image, error) {
	if err := follow(e.api.ImagePull(ctx, name, image.PullOptions{})); err != nil {
		return Image{}, fmt.Errorf("pull %s: %w", name, err)
	}
	return e.NativeImage(ctx, name)
}

// Tag gives an image one more name.
func (e *Engine) Tag(ctx context.Context, id, name string) error {
	return e.api.ImageTag(ctx, id, name)
}

// Load reads what Save wrote.
func (e *Engine) Load(ctx context.Context, archive io.Reader) error {
	response, err := e.api.ImageLoad(ctx, archive)
	if err := follow(response.Body, err); err != nil {
		return fmt.Errorf("load the images: %w", err)
	}
	return nil
}

// LabelledImages names the images that flightbench made, newest first: those named
// in one of the repositories, and those of its builds that have lost their name.
func (e *Engine) LabelledImages(ctx context.Context, repositories []string) ([]string, error) {
	list, err := e.api.ImageList(ctx, image.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the images: %w", err)
	}
	var names []string
	for _, found := range list {
		if (len(found.RepoTags) == 0 || found.RepoTags[0] == "<none>:<none>") && e.labelledLast(ctx, found.ID) {
			names = append(names, found.ID)
		}
		for _, tag := range found.RepoTags {
			// Podman spells out the registry.
			tag = strings.TrimPrefix(tag, "docker.io/")
			if repository, _, _ := strings.Cut(tag, ":"); slices.Contains(repositories, repository) {
				names = append(names, tag)
			}
		}
	}
	return names, nil
}

// labelledLast tells our images from a user's that extend them and so inherit the label.
func (e *Engine) labelledLast(ctx context.Context, id string) bool {
	history, err := e.api.ImageHistory(ctx, id)
	return err == nil && len(history) > 0 && strings.Contains(history[0].CreatedBy, "LABEL "+ownerLabel)
}

// RemoveImage removes a name, and with its last name an image that is not in use.
func (e *Engine) RemoveImage(ctx context.Context, name string) error {
	_, err := e.api.ImageRemove(ctx, name, image.RemoveOptions{PruneChildren: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// follow reads a stream of progress to its end. The engine reports a failure only inside the stream, and the error
// then includes the last lines of output.
func follow(stream io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	defer stream.Close()
	var end tail.Buffer
	err = jsonmessage.DisplayJSONMessagesStream(stream, &end, 0, false, nil)
	if err != nil && end.Text() != "" {
		return fmt.Errorf("%w\n%s", err, end.Text())
	}
	return err
}
