package commands_test

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"example.org/tunereg/internal/toy"

	"github.com/klauspost/compress/gzip"
)

func TestVerify(t *testing.T) {
	enableAllChartFormats(t)
	t.Chdir(t.TempDir())
	runSuccessfully(t, "figure3 --problem toy --runs 3 --budget 6 --shard 0/2 --out shard")
	runSuccessfully(t, "report shard --out made")
	requireNoError(t, os.Rename("made", "moved"))
	assertContains(t, runSuccessfully(t, "verify moved").stdout, "byte for byte", "Retrained models of toy: 48 of 48, identical", "moved is verified.")

	fails := func(recipe toy.Config, expected ...string) {
		t.Helper()
		o := runApp(t, newApp(recipe), "verify moved")
		if o.status != 1 {
			t.Errorf("%+v", o)
		}
		assertContains(t, o.stdout, expected...)
	}
	fails(toy.Config{Drift: 0.01}, "outdated")
	assertContains(t, runApp(t, newApp(toy.Config{Name: "other"}), "verify moved").stdout, "skip  Retrained models of toy")

	page := readFile(t, "moved/report.html")
	requireNoError(t, os.WriteFile("moved/report.html", append(page, ' '), 0o644))
	fails(toy.Config{}, "report.html does not match its checksum")
	runSuccessfully(t, "report moved")
	if !bytes.Equal(readFile(t, "moved/report.html"), page) {
		t.Error("report did not restore the page")
	}

	path := filepath.Join("moved", "trials", "toy.random.jsonl.gz")
	reader, err := gzip.NewReader(bytes.NewReader(readFile(t, path)))
	requireNoError(t, err)
	lines, err := io.ReadAll(reader)
	requireNoError(t, err)
	lines[regexp.MustCompile(`"validation_loss":\d\.\d{12}`).FindIndex(lines)[1]-1] ^= 1
	var edited bytes.Buffer
	writer := gzip.NewWriter(&edited)
	_, err = writer.Write(lines)
	requireNoError(t, cmp.Or(err, writer.Close(), os.WriteFile(path, edited.Bytes(), 0o644)))
	fails(toy.Config{}, path+", line 2: the line does not match its checksum")
}
