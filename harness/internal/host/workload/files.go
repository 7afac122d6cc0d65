package workload

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
)

// largestIncluded is the most of a script that is searched for further files. A larger one is a dump.
const largestIncluded = 1 << 20

var (
	// psql's commands that read a file, up to the end of their line.
	readingCommand = regexp.MustCompile(`(?i)\\(copy|i|ir|include|include_relative|lo_import)\s.*`)
	quotedOrWord   = regexp.MustCompile(`'((?:[^']|'')*)'|[^\s';]+`)
)

// findFiles fills in the files of a folder that a workload's script names, and those that the scripts it
// includes name. It returns the text of all those scripts.
func findFiles(ctx context.Context, folder fs.FS, w *results.Workload) (scripts string, err error) {
	type source struct{ dir, text string }
	for queue := []source{{".", w.Prepare}}; len(queue) > 0; queue = queue[1:] {
		scripts += queue[0].text + "\n"
		for _, command := range readingCommand.FindAllStringSubmatch(commentLine.ReplaceAllString(queue[0].text, ""), -1) {
			for _, name := range namesIn(command[0], queue[0].dir) {
				if info, err := fs.Stat(folder, name); err != nil || !info.Mode().IsRegular() {
					continue // psql reports a file that is missing, with its line
				}
				if !slices.ContainsFunc(w.Files, func(file results.File) bool { return file.Name == name }) {
					file, err := results.CopyFile(ctx, io.Discard, folder, name)
					if err != nil {
						return "", err
					}
					w.Files = append(w.Files, file)
				}
				if strings.HasPrefix(command[1], "i") && !slices.Contains(w.Includes, name) {
					w.Includes = append(w.Includes, name)
					queue = append(queue, source{path.Dir(name), includedText(folder, name)})
				}
			}
		}
	}
	return scripts, nil
}

// includedText returns a small script, gzipped or not. It leaves the errors of a damaged file to the loading.
func includedText(folder fs.FS, name string) string {
	if info, err := fs.Stat(folder, name); err != nil || info.Size() > largestIncluded {
		return ""
	}
	text, _ := fs.ReadFile(folder, name)
	if unzipped, err := gzip.NewReader(bytes.NewReader(text)); err == nil {
		text, _ = io.ReadAll(io.LimitReader(unzipped, largestIncluded))
	}
	return string(text)
}

// namesIn returns each word of a command as a path, from the folder and from the script's own.
// The words within quotes count too, for FROM PROGRAM 'gzip -dc orders.csv.gz'.
func namesIn(command, dir string) (names []string) {
	for _, word := range quotedOrWord.FindAllStringSubmatch(command, -1) {
		for _, name := range append(strings.Fields(word[1]), word[0], strings.ReplaceAll(word[1], "''", "'")) {
			if !path.IsAbs(name) {
				names = append(names, path.Clean(name), path.Join(dir, name))
			}
		}
	}
	return names
}

// Locate returns where a file's content is now: in the user's folder if the workload
// was just read from one, and otherwise in the stored run that it came from.
func Locate(w results.Workload, file results.File, stored fs.FS) (folder fs.FS, name string) {
	if w.Folder != "" {
		return os.DirFS(w.Folder), file.Name
	}
	return stored, file.StoredName()
}
