package commands_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/internal/files/output"
)

func assertSetAside(t *testing.T, expected ...string) {
	t.Helper()
	dirs, _ := filepath.Glob("set-aside/*")
	for i := range dirs {
		dirs[i] = filepath.Base(dirs[i])
	}
	if !slices.Equal(dirs, expected) {
		t.Errorf("set-aside holds %q, expected %q", dirs, expected)
	}
}

func buildTwoClassTable() string {
	table := "a,b,class\n"
	for i := range 60 {
		table += fmt.Sprintf("%d,%d,%c\n", i%2*3+i*7%5, i*3%11, 'x'+i%2)
	}
	return table
}

const tuneTwoClasses = "tune --label class --tuner random --regularizer l2 --budget 2 --out . "

func TestStudiesBackUpUserFiles(t *testing.T) {
	for _, line := range []string{
		"table1 --problem coins --out .",
		"figure3 --problem toy --tuner random --runs 1 --budget 2 --out .",
		"beyond --problem toy --tuner random --seeds 1 --runs 1 --budget 2 --out .",
	} {
		t.Chdir(t.TempDir())
		writeFileWithMode(t, "report.md", "my thesis", 0o444)
		assertContains(t, runSuccessfully(t, line).stderr, "Moved to", "report.md")
		assertContains(t, string(readFile(t, "set-aside/1/report.md")), "my thesis")
		drawn := readFile(t, "report.html")

		writeFileWithMode(t, "report.html", "my edit", 0o644)
		runSuccessfully(t, "report .")
		assertContains(t, string(readFile(t, "set-aside/2/report.html")), "my edit")
		if !bytes.Equal(readFile(t, "report.html"), drawn) {
			t.Errorf("%s: report.html is not the newest result", line)
		}
		runSuccessfully(t, line+" --seed 5")
		assertSetAside(t, "1", "2")
	}
}

func TestArtifactsOfEarlierReleaseAreBackedUp(t *testing.T) {
	t.Chdir(t.TempDir())
	record := "# Drawn on amd64+fma with go1.26\n"
	names := []string{"beyond.csv", "figures/figure3.svg", "report.md"}
	for _, name := range names {
		writeFileWithMode(t, name, "old", 0o644)
		record += output.ComputeChecksum([]byte("old")) + "  " + name + "\n"
	}
	writeFileWithMode(t, "artifacts.sha256", record, 0o644)
	runSuccessfully(t, "table1 --problem coins --out .")
	runSuccessfully(t, "table1 --problem coins --out . --seed 1")
	assertSetAside(t, "1")
	for _, name := range names {
		assertContains(t, string(readFile(t, "set-aside/1/"+name)), "old")
	}
	if _, err := os.Stat("figures/figure3.svg"); err == nil {
		t.Error("a figure that no longer applies is still there")
	}
}

func TestASecondTuneKeepsTheFirstModel(t *testing.T) {
	enableAllChartFormats(t)
	t.Chdir(t.TempDir())
	writeFileWithMode(t, "data.csv", buildTwoClassTable(), 0o644)
	runSuccessfully(t, tuneTwoClasses+"--data data.csv")
	model, split := readFile(t, "model.json"), readFile(t, "split.csv")
	runSuccessfully(t, tuneTwoClasses+"--data data.csv")
	assertSetAside(t)

	assertContains(t, runSuccessfully(t, tuneTwoClasses+"--data data.csv --seed 1").stderr, "Moved to", "model.json")
	kept := bytes.Equal(readFile(t, "set-aside/1/model.json"), model)
	if !kept || !bytes.Equal(readFile(t, "set-aside/1/split.csv"), split) {
		t.Error("the first model and its split are not set aside together")
	}
	if bytes.Equal(readFile(t, "model.json"), model) {
		t.Error("model.json is not the newest")
	}
}

func TestCommandsDoNotOverwriteInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	runs := "validation_loss,training_loss,l2\n1,0.5,1\n2,1.5,0.1\n3,0.1,9\n"
	table := buildTwoClassTable()
	files := map[string]string{"split.csv": table, "table1.csv": table, "tuning.csv": "", "runs.svg": runs}
	for name, text := range files {
		writeFileWithMode(t, name, text, 0o644)
	}
	for _, line := range []string{
		tuneTwoClasses + "--data ./split.csv",
		"tune --tuner random --out . --param l2=1:2 -- " + os.Args[0] + " --log=tuning.csv {l2}",
		"table1 --data table1.csv --label class --out .",
		"figure3 --data table1.csv --label class --out .",
		"learn runs.svg --plot ./runs.svg",
	} {
		assertRejected(t, 2, line, "would replace the input")
	}
	if remaining, _ := os.ReadDir("."); len(remaining) != len(files) {
		t.Errorf("the directory holds %v", remaining)
	}
}

func TestUnwritableDirectoryFailsBeforeTraining(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFileWithMode(t, "data.csv", buildTwoClassTable(), 0o644)
	writeFileWithMode(t, "figures", "", 0o644)
	writeFileWithMode(t, "model.json/inside", "", 0o644)
	for _, line := range []string{
		"table1 --problem toy --out .", "figure3 --problem toy --out .", "beyond --problem toy --out .",
		tuneTwoClasses + "--data data.csv",
	} {
		assertRejected(t, 1, line, "cannot write to")
	}
	if _, err := os.Stat("trials"); err == nil {
		t.Error("a study began")
	}
}

func TestVerifyChecksTextFromAnotherPlatform(t *testing.T) {
	enableAllChartFormats(t)
	t.Chdir(t.TempDir())
	runSuccessfully(t, "table1 --problem coins --out .")
	record := strings.Replace(string(readFile(t, "artifacts.sha256")), output.Platform(), "an abacus", 1)
	for _, name := range []string{"report.md", "report.html", "table1.tex", "table1.csv", "figures/figure2.svg"} {
		original := readFile(t, name)
		edited := append(slices.Clone(original), "All is reproduced.\n"...)
		writeFileWithMode(t, name, string(edited), 0o644)
		forged := strings.Replace(record, output.ComputeChecksum(original), output.ComputeChecksum(edited), 1)
		writeFileWithMode(t, "artifacts.sha256", forged, 0o644)
		assertRejected(t, 1, "verify . --time 0s", name+" differs")
		writeFileWithMode(t, name, string(original), 0o644)
	}
}
