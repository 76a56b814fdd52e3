package external

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.org/tunereg/core"
)

// A journalLine is a trial in format 1 of tune's own journal, which the trial store
// has replaced.
type journalLine struct {
	Format         int                `json:"format"`
	Lambda         []float64          `json:"lambda"`
	Origin         core.Origin        `json:"origin"`
	ValidationLoss float64            `json:"validation_loss"`
	TrainingLoss   float64            `json:"training_loss"`
	Features       map[string]float64 `json:"features"`
	Failure        string             `json:"failure"`
	// Inputs holds a fingerprint of each file that the arguments named.
	Inputs map[string]string `json:"inputs"`
}

// computeJournalName is a digest of the working directory, the command and its parameters.
func (t *Trainer) computeJournalName() (string, error) {
	workingDir, err := os.Getwd()
	var params []string
	for _, p := range t.Params {
		params = append(params, fmt.Sprintf("{%s {%v %v %t}}", p.Name, p.Range.Min, p.Range.Max, p.Range.Log))
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q [%s]", workingDir, t.Args, strings.Join(params, " ")))
	return fmt.Sprintf("tune-%x.jsonl", key[:6]), err
}

// ReadJournal returns the trainer's trials from a tune-*.jsonl in dir, if there is
// one. Of several versions of the trainer's files, it takes the trials of the last.
func (t *Trainer) ReadJournal(dir string) (core.History, error) {
	name, err := t.computeJournalName()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, name)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	var lines []journalLine
	for text := range bytes.Lines(content) {
		var line journalLine
		if json.Unmarshal(text, &line) != nil {
			continue // truncated by a crash
		}
		if line.Format != 1 || len(line.Lambda) != len(t.Params) {
			return nil, fmt.Errorf("%s is not a journal that tunereg wrote", path)
		}
		lines = append(lines, line)
	}

	var history core.History
	for _, line := range lines {
		// Failures before the first success were retried, so the journal repeats them.
		superseded := line.Failure != "" && len(history) == 0
		if line.hasSameInputs(lines[len(lines)-1]) && !superseded && !history.ContainsLambda(line.Lambda, 0) {
			history = append(history, line.toTrial(t.Params))
		}
	}
	return history, nil
}

func (l journalLine) hasSameInputs(other journalLine) bool {
	for name, fingerprint := range l.Inputs {
		if otherFingerprint, named := other.Inputs[name]; named && otherFingerprint != fingerprint {
			return false
		}
	}
	return true
}

func (l journalLine) toTrial(params []Param) core.Trial {
	model := newObservation(params, l.ValidationLoss, l.TrainingLoss, l.Features)
	if l.Failure != "" {
		model = core.Diverged(len(params))
		model.Failure = l.Failure
	}
	return core.Trial{Proposal: core.Proposal{Lambda: l.Lambda, Origin: l.Origin}, Observation: model}
}
