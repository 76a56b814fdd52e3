package softmax

import (
	"strings"
	"testing"
)

func TestUnknownRegularizerErrorSuggestsImport(t *testing.T) {
	const hint = `import _ "example.org/tunereg/experiments/regularizers"`
	message := newUnknownRegularizerError("l3").Error()
	if strings.Contains(message, hint) || !strings.Contains(message, "l2") {
		t.Errorf("with built-in regularizers: %s", message)
	}
	full := registry
	t.Cleanup(func() { registry = full })
	for _, registry = range []map[string]Regularizer{{}, {"mine": {}}} {
		if message := newUnknownRegularizerError("l2").Error(); !strings.Contains(message, hint) {
			t.Errorf("without built-in regularizers: %s", message)
		}
	}
}
