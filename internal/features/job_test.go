package features

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.org/tunereg/internal/dataset"
	"example.org/tunereg/internal/files/download"
	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/vision/inception"

	"github.com/klauspost/compress/gzip"
)

// A fixture runs jobs on small sources, served on the loopback interface.
type fixture struct {
	*testing.T
	*Job
	out string
	log *strings.Builder
}

// A task is a call of a job that writes to the directory out.
type task func(out string) (Summary, error)

func (f *fixture) newImagesTask(dir string, opts PhotoOptions) task {
	return func(out string) (Summary, error) { return f.ExtractImages(f.Context(), dir, out, opts) }
}

func (f *fixture) newFlowersTask(input string) task {
	return func(out string) (Summary, error) { return f.ExtractFlowers(f.Context(), input, out, PhotoOptions{}) }
}

func (f *fixture) newMNISTTask(images string, training Training) task {
	return func(out string) (Summary, error) { return f.ExtractMNIST(f.Context(), images, out, training) }
}

// newFixture's network returns the first pixels of an image.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{T: t, out: filepath.Join(t.TempDir(), "out"), log: &strings.Builder{}}
	f.Job = NewJob(2, f.log)
	f.downloads = download.Cache{Dir: t.TempDir(), Log: f.log, IdleTimeout: time.Minute}
	f.weights = f.serve("weights", []byte("weights"))
	f.loadNetwork = func(string) (network, error) {
		return func() func([]float32) []float32 {
			return func(pixels []float32) []float32 { return pixels[:inception.FeatureCount] }
		}, nil
	}
	return f
}

func (f *fixture) serve(name string, content []byte) download.File {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
	f.Cleanup(server.Close)
	return download.File{Name: name, URL: server.URL, Size: int64(len(content)), SHA256: computeSHA256(content)}
}

// mustRun runs a task and returns its record.
func (f *fixture) mustRun(run task) (r record) {
	f.Helper()
	f.log.Reset()
	result, err := run(f.out)
	f.checkNoError(err)
	content, err := os.ReadFile(result.Record)
	f.checkNoError(err)
	f.checkNoError(json.Unmarshal(content, &r))
	set, err := dataset.Read(npy.Disk, result.Features, result.Labels)
	f.checkNoError(err)
	if !maps.Equal(set.Checksums(), r.Values) {
		f.Errorf("the files have the checksums %v, but the record says %v", set.Checksums(), r.Values)
	}
	return r
}

// mustFail checks that a task fails with a one-line error, and writes nothing.
func (f *fixture) mustFail(run task) error {
	f.Helper()
	f.log.Reset()
	out := f.TempDir()
	_, err := run(out)
	if err == nil || strings.Contains(err.Error(), "\n") {
		f.Fatalf("got %v, expected an error of one line", err)
	}
	if written, _ := os.ReadDir(out); len(written) > 0 {
		f.Errorf("a task that failed with %q wrote %v", err, written)
	}
	return err
}

func (f *fixture) mustFailWith(expected error, run task) {
	f.Helper()
	if err := f.mustFail(run); !errors.Is(err, expected) {
		f.Errorf("got %v, expected %v", err, expected)
	}
}

func (f *fixture) mustFailMentioning(text string, run task) {
	f.Helper()
	if err := f.mustFail(run); !strings.Contains(err.Error(), text) {
		f.Errorf("got %v, expected an error that contains %q", err, text)
	}
}

func (f *fixture) checkNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// writeTempDir writes the files into a new directory.
func (f *fixture) writeTempDir(files map[string][]byte) string {
	dir := f.TempDir()
	for name, content := range files {
		f.checkNoError(output.ReplaceFile(filepath.Join(dir, name), output.Bytes(content)))
	}
	return dir
}

func computeSHA256(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func compress(content []byte) []byte {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = w.Write(content)
	_ = w.Close()
	return buffer.Bytes()
}

func TestBuiltInFeaturesCameFromTheOfficialSources(t *testing.T) {
	from := newOfficialSources()
	expected := map[string]map[string]string{
		"../../experiments/flowers/cache/flowers.json": {"photos": from.photosSHA256, "weights": from.weights.SHA256},
		"../../experiments/mnist/cache/mnist.json":     {},
	}
	for _, file := range from.digits {
		expected["../../experiments/mnist/cache/mnist.json"][file.name()] = file.sha256
	}
	for path, inputs := range expected {
		var r record
		content, err := os.ReadFile(path)
		if err := errors.Join(err, json.Unmarshal(content, &r)); err != nil || !maps.Equal(r.Inputs, inputs) {
			t.Errorf("%s records %v (%v), expected %v", path, r.Inputs, err, inputs)
		}
	}
}
