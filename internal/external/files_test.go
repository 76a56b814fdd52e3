package external

import (
	"maps"
	"os"
	"slices"
	"testing"
)

func TestChecksumFilesFindsEveryNamedFile(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	expected := []string{"adam.yaml", "my data.csv", "prepare.py", "sgd.yaml", "train.py"}
	for _, name := range append([]string{"unnamed.py"}, expected...) {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	params, err := ParseParams(map[string]string{"opt": "adam,sgd,rms"})
	if err != nil {
		t.Fatal(err)
	}
	trainer := &Trainer{
		Args:   []string{program, "train.py", "--data=my data.csv", "python prepare.py; ls .", "{opt}.yaml"},
		Params: params,
	}
	expected = append(expected, program)
	slices.Sort(expected)
	if got := slices.Sorted(maps.Keys(trainer.ChecksumFiles())); !slices.Equal(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
	if !trainer.ReferencesFile([]float64{1}, "sgd.yaml") || trainer.ReferencesFile([]float64{0}, "sgd.yaml") {
		t.Error("sgd.yaml should be named with opt=sgd only")
	}
}
