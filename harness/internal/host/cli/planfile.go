package cli

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/textfile"
)

const largestPlanFile = 1 << 20

// A planValue is a value of a plan file, as a flag would be written.
type planValue struct {
	text string
	// settings is set if the value is a table.
	settings []results.Setting
}

// UnmarshalTOML joins a list with commas, and flattens a table's dotted keys.
func (v *planValue) UnmarshalTOML(data any) error {
	switch data := data.(type) {
	case []any:
		items := make([]string, len(data))
		for i, item := range data {
			items[i] = fmt.Sprint(item)
		}
		v.text = strings.Join(items, ",")
	case map[string]any:
		v.settings = []results.Setting{}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			var inner planValue
			if err := inner.UnmarshalTOML(data[key]); err != nil {
				return err
			}
			key = strings.ToLower(key)
			if inner.settings == nil {
				v.settings = append(v.settings, results.Setting{Name: key, Value: inner.text})
			}
			for _, setting := range inner.settings {
				v.settings = append(v.settings, results.Setting{Name: key + "." + setting.Name, Value: setting.Value})
			}
		}
	default:
		v.text = fmt.Sprint(data)
	}
	return nil
}

type planTable map[string]planValue

type planFile struct {
	top            planTable
	Servers, Parts []planTable
}

func decodePlanFile(path string) (file planFile, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() > largestPlanFile {
		return file, fmt.Errorf("a plan file has at most %d MiB", largestPlanFile>>20)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		return file, errors.Unwrap(err)
	}
	text, err := textfile.Decode(saved)
	if err != nil {
		return file, err
	}
	_, err = toml.Decode(text, &file.top)
	if err == nil {
		_, err = toml.Decode(text, &file)
	}
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return file, fmt.Errorf("line %d: %s (text goes in quotes)", syntax.Position.Line, syntax.Message)
	} else if err != nil {
		return file, errors.New("write each server as a table of its own, under [[servers]], " +
			"and each part under [[parts]]")
	}
	delete(file.top, "servers")
	delete(file.top, "parts")
	return file, nil
}

// readPlanFile returns what the plan file asks for. Its other keys, such as out, stand in for the flags
// that the command line left out.
func (f *benchFlags) readPlanFile() (experiment.Request, error) {
	file, err := decodePlanFile(f.plan)
	if err != nil {
		return experiment.Request{}, err
	}
	// Paths are relative to the file, so that a plan can be moved together with its folders.
	dir := filepath.Dir(f.plan)
	request := experiment.Request{WorkloadsDir: dir, ClientsDir: dir}
	set := flag.NewFlagSet("plan", flag.ContinueOnError)
	defineRequestFlags(set, &request)
	others, err := file.top.apply(set, &request.Server)
	if err != nil {
		return request, err
	}
	for _, key := range others {
		if err := f.setFromFile(key, file.top[key]); err != nil {
			return request, err
		}
	}
	for key := range file.top {
		if !slices.Contains(others, key) {
			f.fileKeys = append(f.fileKeys, key)
		}
	}
	for i, table := range file.Servers {
		server, err := readServer(table, request.Servers)
		if err != nil {
			return request, fmt.Errorf("server %d: %w", i+1, err)
		}
		request.Servers = append(request.Servers, server)
	}
	for i, table := range file.Parts {
		part, err := readPart(table, dir)
		if err != nil {
			return request, fmt.Errorf("part %d: %w", i+1, err)
		}
		request.Parts = append(request.Parts, part)
	}
	return request, nil
}

// apply gives each flag of set the value of its key, and returns the keys that are no such flag.
// If set is a table, its settings go to server.
func (t planTable) apply(set *flag.FlagSet, server *results.Server) (others []string, err error) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		switch value := t[key]; {
		case set.Lookup(key) == nil:
			others = append(others, key)
		case key == "set" && value.settings != nil:
			for _, setting := range value.settings {
				_, err := experiment.ParseSettings(setting.Name + "=")
				if err != nil || strings.ContainsAny(setting.Name, "=,") {
					return nil, fmt.Errorf("set: %q is not the name of a setting", setting.Name)
				}
			}
			server.Settings = value.settings
		default:
			if err := value.setFlag(set, key); err != nil {
				return nil, err
			}
		}
	}
	return others, nil
}

func (v planValue) setFlag(set *flag.FlagSet, key string) error {
	switch {
	case v.settings != nil:
		return fmt.Errorf("%s is not a table: write %[1]s = VALUE", key)
	case v.text == "":
		return fmt.Errorf("%s: %w", key, errEmpty)
	}
	if err := set.Set(key, v.text); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func (f *benchFlags) setFromFile(key string, value planValue) error {
	switch {
	case f.set.Lookup(key) == nil || key == "plan":
		return fmt.Errorf("unknown key %q: the keys are the flags of %s, servers and parts", key, f.set.Name())
	case f.given(key):
		return nil
	}
	path := experiment.Within(filepath.Dir(f.plan), value.text)
	_, missing := os.Stat(path)
	if value.text != "" && (key == "out" || key == "resume" || key == "from" && missing == nil) {
		value.text = path
	}
	return value.setFlag(f.set, key)
}

func readPart(table planTable, dir string) (experiment.Request, error) {
	part := experiment.Request{WorkloadsDir: dir, ClientsDir: dir}
	set := flag.NewFlagSet("part", flag.ContinueOnError)
	defineCaseFlags(set, &part)
	others, err := table.apply(set, nil)
	if len(others) > 0 {
		err = fmt.Errorf("unknown key %q: a part has %s, and other keys go above the first table", others[0], keysOf(set))
	}
	return part, err
}

func keysOf(set *flag.FlagSet) string {
	var keys []string
	set.VisitAll(func(f *flag.Flag) { keys = append(keys, f.Name) })
	return strings.Join(keys, ", ")
}

var serverName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,39}$`)

func readServer(table planTable, earlier []results.Server) (results.Server, error) {
	var server results.Server
	set := flag.NewFlagSet("server", flag.ContinueOnError)
	set.StringVar(&server.Name, "name", "", "")
	defineServerFlags(set, &server)
	others, err := table.apply(set, &server)
	namesake := func(other results.Server) bool { return strings.EqualFold(other.Name, server.Name) }
	switch {
	case err != nil:
	case len(others) > 0:
		err = fmt.Errorf("unknown key %q: a server has %s, and other keys go above the first table", others[0], keysOf(set))
	case !serverName.MatchString(server.Name):
		err = errors.New("give it a name of up to 40 letters, digits, points and dashes")
	case slices.ContainsFunc(earlier, namesake):
		err = fmt.Errorf("another is named %s too", server.Name)
	}
	return server, err
}
