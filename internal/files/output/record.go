package output

import (
	"crypto/sha256"
	"fmt"
	"go/version"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/internal/simd/cpupath"
)

// recordHeading is the prefix that distinguishes a record from a user's own
// list of checksums.
const recordHeading = "# Drawn on "

// versionLabel follows the platform on that line, if the result has a version.
const versionLabel = ", version "

// A Record lists the files of a result. On disk it is a line about the platform,
// and then the format of sha256sum.
type Record struct {
	// Platform is that of the program that wrote the files.
	Platform string
	// Version is that of the Result.
	Version int
	// Checksums holds the SHA-256 of each file in hexadecimal, by name.
	Checksums map[string]string
}

// Platform identifies what may change the bytes of a result: the floating-point
// rounding, and the standard library's compression.
func Platform() string {
	return cpupath.Arithmetic() + " with " + version.Lang(runtime.Version())
}

// ComputeChecksum returns the checksum of content, as a Record holds it.
func ComputeChecksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// ReadRecord reads the record at path.
func ReadRecord(path string) (Record, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Record{}, err
	}
	text := strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n"))
	lines := strings.Split(text, "\n")
	platform, isRecord := strings.CutPrefix(lines[0], recordHeading)
	if !isRecord {
		return Record{}, fmt.Errorf("%s does not begin with %q", path, recordHeading)
	}
	platform, versionText, _ := strings.Cut(platform, versionLabel)
	record := Record{Platform: platform, Checksums: map[string]string{}}
	record.Version, _ = strconv.Atoi(versionText) // 0 if there is none
	for i, line := range lines[1:] {
		sum, name, _ := strings.Cut(line, "  ")
		if !filepath.IsLocal(name) {
			return Record{}, fmt.Errorf("%s, line %d: not a checksum and a file in this directory", path, i+2)
		}
		record.Checksums[name] = sum
	}
	return record, nil
}

func newRecord(files Files, resultVersion int) Record {
	record := Record{Platform: Platform(), Version: resultVersion, Checksums: map[string]string{}}
	for name, content := range files {
		record.Checksums[name] = ComputeChecksum(content)
	}
	return record
}

func (r Record) encode() []byte {
	heading := recordHeading + r.Platform
	if r.Version != 0 {
		heading += versionLabel + strconv.Itoa(r.Version)
	}
	text := []byte(heading + "\n")
	for _, name := range slices.Sorted(maps.Keys(r.Checksums)) {
		text = fmt.Appendf(text, "%s  %s\n", r.Checksums[name], name)
	}
	return text
}
