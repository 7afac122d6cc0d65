package docker

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/docker/cli/cli/command"
	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/flags"
	"github.com/docker/docker/client"
	"github.com/spf13/pflag"
)

// defaultOptions are those of a docker command without flags. Reading them sets variables of the library.
var defaultOptions = sync.OnceValue(func() flags.ClientOptions {
	var options flags.ClientOptions
	unset := new(pflag.FlagSet)
	options.InstallFlags(unset)
	options.SetDefaultOptions(unset)
	return options
})

// open chooses the engine as the docker command does. A name acts as its --host or --context.
func open(name string) (*Engine, error) {
	options := defaultOptions()
	if strings.Contains(name, "://") {
		options.Hosts = []string{name}
	} else {
		options.Context = name
	}
	settings := config.LoadDefaultConfigFile(os.Stderr)
	api, err := command.NewAPIClientFromFlags(&options, settings)
	if err != nil {
		return nil, fmt.Errorf("%w: check DOCKER_HOST and `docker context ls`", err)
	}
	return &Engine{api: api, proxies: settings.ParseProxyConfig(api.DaemonHost(), nil), log: io.Discard}, nil
}

// notInstalled reports whether no engine is configured and Docker's own socket is absent. A dangling link counts as
// a socket, because a stopped Docker Desktop leaves one.
func notInstalled(host string) bool {
	_, err := os.Lstat(strings.TrimPrefix(host, "unix://"))
	return host == defaultHost && errors.Is(err, fs.ErrNotExist)
}

// defaultHost is a variable so that tests can leave the machine's own engine alone.
var defaultHost = client.DefaultDockerHost
