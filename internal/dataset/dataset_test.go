package dataset

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/dataset/datasettest"
	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/files/output"
)

func mustLoad(t *testing.T, source *Source, opts core.Options) *Set {
	t.Helper()
	set, err := source.Load(opts)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestLabelsAreAnyIntegers(t *testing.T) {
	set := mustLoad(t, new(Source), datasettest.WriteFiles(t, []int64{7, -1, 1000, 7}))
	if !slices.Equal(set.Classes, []int64{-1, 7, 1000}) || !slices.Equal(set.Labels, []int{1, 0, 2, 1}) {
		t.Errorf("classes %v, labels %v", set.Classes, set.Labels)
	}
}

func TestChecksumsAreOfTheValues(t *testing.T) {
	opts := datasettest.WriteFiles(t, []int64{0, 1, 1})
	set := mustLoad(t, new(Source), opts)

	err := errors.Join(
		output.ReplaceFile(opts.Features, npy.Matrix{Rows: 3, Columns: 2, Values: set.Features}.WriteFloat16),
		output.ReplaceFile(opts.Labels, func(w io.Writer) error { return npy.WriteBytes(w, []byte{1, 2, 2}) }))
	if err != nil {
		t.Fatal(err)
	}
	if same := mustLoad(t, new(Source), opts); !maps.Equal(same.Checksums(), set.Checksums()) {
		t.Error("the checksums depend on the files' types")
	}
	for role, sum := range mustLoad(t, new(Source), datasettest.WriteFiles(t, []int64{0, 1, 0})).Checksums() {
		if sum == set.Checksums()[role] {
			t.Errorf("other %s have the same checksum", role)
		}
	}
}

func TestSourceReadsFilesOnceUnlessTheyChange(t *testing.T) {
	var source Source
	opts := datasettest.WriteFiles(t, []int64{0, 1})
	first := mustLoad(t, &source, opts)
	opts.Seed++
	if mustLoad(t, &source, opts) != first {
		t.Error("another seed read the files again")
	}
	longer := datasettest.WriteFiles(t, []int64{0, 1, 2})
	if err := errors.Join(os.Rename(longer.Features, opts.Features), os.Rename(longer.Labels, opts.Labels)); err != nil {
		t.Fatal(err)
	}
	if mustLoad(t, &source, opts).Len() != 3 {
		t.Error("the changed files were not read")
	}
}

func TestLoadRejectsInvalidFiles(t *testing.T) {
	two, three := datasettest.WriteFiles(t, []int64{0, 1}), datasettest.WriteFiles(t, []int64{0, 1, 1})
	for cause, opts := range map[string]core.Options{
		"has 2 rows, but " + three.Labels + " has 3 labels": {Features: two.Features, Labels: three.Labels},
		"every label is 4":         datasettest.WriteFiles(t, []int64{4, 4}),
		"not (examples, features)": {Features: two.Labels, Labels: two.Features},
	} {
		if _, err := new(Source).Load(opts); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v does not say %q", err, cause)
		}
	}
	if _, err := new(Source).Load(core.Options{Features: two.Features}); !errors.Is(err, core.ErrUsage) {
		t.Errorf("features without labels gave %v", err)
	}
}
