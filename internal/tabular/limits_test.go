package tabular

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.org/tunereg/core"
)

func TestMemoryLimitIsCheckedBeforeAllocating(t *testing.T) {
	const rowCount = 500_000
	data := &Data{Features: newZeroFeatures(rowCount, 2)}
	for class := range MaxClasses {
		data.Classes = append(data.Classes, fmt.Sprint("c", class))
	}
	for row := range rowCount {
		data.Labels, data.groups = append(data.Labels, row%MaxClasses), append(data.groups, []int{row})
	}
	before := getTotalAlloc()
	_, err := NewTask(data, Options{}, core.Options{Regularizers: []string{"l2"}})
	limitErr, ok := errors.AsType[*MemoryLimitError](err)
	if !ok || limitErr.LimitGiB != DefaultMaxMemoryGiB || !errors.Is(err, RaiseMemoryLimit) {
		t.Fatalf("got %v", err)
	}
	if allocated := getTotalAlloc() - before; allocated > 256<<20 {
		t.Errorf("%d bytes were allocated", allocated)
	}
}

func TestModelSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.json")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, MaxModelBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadModel(path); !errors.Is(err, ErrModelTooLarge) {
		t.Errorf("reading gave %v", err)
	}

	data := read(t, formatTable(30_000, map[string]cellFunc{
		"shop": func(row int) any { return fmt.Sprint("s", row/2) },
		"kind": func(row int) any { return fmt.Sprint("c", row%MaxClasses) },
	}))
	if _, err := NewTask(data, Options{}, core.Options{Regularizers: []string{"l2"}}); !errors.Is(err, ErrModelTooLarge) {
		t.Errorf("training gave %v", err)
	}
}
