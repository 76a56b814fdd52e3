package commands

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/report"
)

// An artifactAudit counts the artifacts of a directory by how they compare with those rebuilt from
// its trials.
type artifactAudit struct {
	// identical counts those that are the same, byte for byte.
	identical int
	// rounded counts the texts from another platform that differ only by rounding.
	rounded int
	// checksumOnly counts the images from another platform that differ, but match their checksums.
	checksumOnly int
	failures     []error
}

func auditArtifacts(dir string, rebuilt output.Files) artifactAudit {
	var audit artifactAudit
	failf := func(format string, args ...any) {
		audit.failures = append(audit.failures, fmt.Errorf(format, args...))
	}
	record, err := output.ReadRecord(filepath.Join(dir, report.Output.Record))
	if err != nil {
		failf("%w", describeMissingFile(report.Output.Record, err))
		return audit
	}
	for _, name := range slices.Sorted(maps.Keys(record.Checksums)) {
		if _, isRebuilt := rebuilt[name]; !isRebuilt {
			failf("%s is not generated from the stored trials", name)
		}
	}
	otherPlatform := record.Platform != output.Platform()
	for _, name := range slices.Sorted(maps.Keys(rebuilt)) {
		stored, err := readArtifact(dir, name)
		switch {
		case err != nil:
			failf("%w", describeMissingFile(name, err))
		case output.ComputeChecksum(stored) != record.Checksums[name]:
			failf("%s does not match its checksum", name)
		case bytes.Equal(stored, rebuilt[name]):
			audit.identical++
		case otherPlatform && isCompressed(name):
			audit.checksumOnly++
		case otherPlatform && matchWithinTolerance(string(stored), string(rebuilt[name])):
			audit.rounded++
		default:
			failf("%s differs from the artifact rebuilt from the stored trials", name)
		}
	}
	return audit
}

func describeMissingFile(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing", name)
	}
	return err
}

// isCompressed reports whether name is an image whose bytes depend on the Go release. Every other
// artifact is text.
func isCompressed(name string) bool {
	extension := filepath.Ext(name)
	return extension == ".png" || extension == ".pdf"
}

// readArtifact converts the CRLF line endings that git may give text files on Windows.
func readArtifact(dir, name string) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if isCompressed(name) {
		return content, err
	}
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), err
}

// Numbers computed from the same trials on two platforms agree to within the sum
// of these. The absolute one is for slacks that are 0 up to rounding.
const (
	relativeTolerance = 1e-6
	absoluteTolerance = 1e-9
)

var numberPattern = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]?\d+)?`)

// matchWithinTolerance reports whether two texts differ only by rounding in their numbers.
func matchWithinTolerance(a, b string) bool {
	hasSameText := numberPattern.ReplaceAllString(a, "0") == numberPattern.ReplaceAllString(b, "0")
	return hasSameText &&
		slices.EqualFunc(numberPattern.FindAllString(a, -1), numberPattern.FindAllString(b, -1), matchNumber)
}

func matchNumber(a, b string) bool {
	if a == b {
		return true
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	if errX != nil || errY != nil {
		return false
	}
	if !strings.ContainsAny(a+b, ".e") {
		return x == 0 && y == 0 // counts, seeds and IDs are not rounded
	}
	return math.Abs(x-y) <= absoluteTolerance+relativeTolerance*math.Abs(y)
}
