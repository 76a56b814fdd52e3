package external

import (
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"example.org/tunereg/internal/files/checksum"
)

// A fileUsage counts the trainings whose command named a file, and those of them during
// which it was modified.
type fileUsage struct{ trainingCount, writeCount int }

// A cachedChecksum is valid while its file matches info.
type cachedChecksum struct {
	info fs.FileInfo
	sum  string
}

// ChecksumFiles implements study.FileDependent, for the program and the readable files that
// its arguments name with any category.
func (t *Trainer) ChecksumFiles() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.checksums == nil {
		t.checksums = map[string]cachedChecksum{}
	}
	sums := map[string]string{}
	for name, path := range listPaths(t.expandCategories(t.Args[:1]), t.expandCategories(t.Args[1:])) {
		info := statRegularFile(path)
		if info == nil {
			continue
		}
		if !isUnmodified(t.checksums[name].info, info) {
			sum, err := checksum.HashFile(path)
			if err != nil {
				continue // the trainer may have other permissions
			}
			t.checksums[name] = cachedChecksum{info: info, sum: sum}
		}
		sums[name] = t.checksums[name].sum
	}
	return sums
}

// ReferencesFile implements study.FileDependent.
func (t *Trainer) ReferencesFile(lambda []float64, name string) bool {
	args := t.substituteParams(lambda)
	_, isNamed := listPaths(args[:1], args[1:])[name]
	return isNamed
}

// WritesFile implements study.FileDependent. A log or a checkpoint is modified during most
// trainings, and a file that the user edits during few.
func (t *Trainer) WritesFile(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	usage := t.fileUsage[name]
	return usage.writeCount > 0 && 2*usage.writeCount >= usage.trainingCount
}

// recordFileUsage compares the files of a training with their state before it. An
// unsuccessful training may end before it writes its outputs, so only its writes count.
func (t *Trainer) recordFileUsage(before, after map[string]fs.FileInfo, isSuccess bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fileUsage == nil {
		t.fileUsage = map[string]fileUsage{}
	}
	for name, info := range after {
		usage := t.fileUsage[name]
		isWritten := !isUnmodified(before[name], info)
		if isWritten {
			usage.writeCount++
		}
		if isWritten || isSuccess {
			usage.trainingCount++
		}
		t.fileUsage[name] = usage
	}
}

// statFiles returns the state of each existing file that a command names.
func statFiles(args []string) map[string]fs.FileInfo {
	infos := map[string]fs.FileInfo{}
	for name, path := range listPaths(args[:1], args[1:]) {
		if info := statRegularFile(path); info != nil {
			infos[name] = info
		}
	}
	return infos
}

// listPaths maps each part of a command that may name a file to that file's path. Arguments
// are also split, for --config=FILE and for the script of sh -c.
func listPaths(programs, args []string) map[string]string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=,;&|<>()'"`, r) }
	paths := map[string]string{}
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		for _, name := range append(strings.FieldsFunc(arg, isSeparator), arg, value) {
			paths[name] = name
		}
	}
	for _, program := range programs {
		paths[program], _ = exec.LookPath(program)
	}
	return paths
}

// expandCategories returns each argument with every combination of the categories in it.
func (t *Trainer) expandCategories(args []string) []string {
	for _, p := range t.Params {
		if !p.Range.Categorical() {
			continue
		}
		var expanded []string
		for _, arg := range args {
			for _, category := range p.Range.Names() {
				expanded = append(expanded, strings.ReplaceAll(arg, "{"+p.Name+"}", category))
			}
		}
		args = slices.Compact(expanded)
	}
	return args
}

// statRegularFile returns nil for any other path, and for this process's own redirected
// output, which a command may name as /dev/stderr.
func statRegularFile(path string) fs.FileInfo {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if streamInfo, err := stream.Stat(); err == nil && os.SameFile(info, streamInfo) {
			return nil
		}
	}
	return info
}

func isUnmodified(before, after fs.FileInfo) bool {
	return before != nil && os.SameFile(before, after) &&
		before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}
