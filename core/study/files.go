package study

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.org/tunereg/core"
)

// FileDependent is implemented by a core.Problem whose results depend on files that may
// change between commands. A study stores their checksums, and rejects trials that predate
// a change. Each file has a name that is stable between commands.
type FileDependent interface {
	// ChecksumFiles returns the checksum of each file that exists now, by name.
	ChecksumFiles() map[string]string
	// ReferencesFile reports whether the training of lambda refers to the file.
	ReferencesFile(lambda []float64, name string) bool
	// WritesFile reports whether the trainings so far have shown the file to be an output.
	WritesFile(name string) bool
}

// A ChangedFilesError is the ErrChanged of a FileDependent problem whose inputs have changed.
type ChangedFilesError struct {
	// Names lists those files.
	Names []string
}

func (e *ChangedFilesError) Error() string {
	return fmt.Sprintf("%v: the content of %s has changed", ErrChanged, strings.Join(e.Names, ", "))
}

func (e *ChangedFilesError) Unwrap() error { return ErrChanged }

// findStoredChecksums returns the latest checksums that were stored for a setup, or nil.
func (s *Study) findStoredChecksums(setup string) map[string]string {
	for _, request := range slices.Backward(s.store.Requests()) {
		if request.Setup == setup && len(request.Files) > 0 {
			return request.Files
		}
	}
	return nil
}

// computeNewChecksums returns the checksums to store for a setup, or nil if the stored ones
// remain valid. A file that appeared after the first trial is assumed to be an output.
func (s *Study) computeNewChecksums(instance *ProblemInstance, setup string) map[string]string {
	problem, hasFiles := instance.Problem.(FileDependent)
	if !hasFiles {
		return nil
	}
	stored := s.findStoredChecksums(setup)
	if stored == nil || s.store.Models(setup).Best() < 0 {
		return problem.ChecksumFiles()
	}
	if s.config.Reuse != TrustStored {
		return nil
	}
	current := problem.ChecksumFiles()
	maps.DeleteFunc(current, func(name, _ string) bool { return stored[name] == "" })
	return current
}

// findChangedFiles returns, for each file that differs from its stored checksum and is not
// known to be an output, a trial that refers to it.
func (s *Study) findChangedFiles(instance *ProblemInstance, setup string, trials core.History) map[string]core.Trial {
	problem, hasFiles := instance.Problem.(FileDependent)
	if !hasFiles || s.config.Reuse == TrustStored {
		return nil
	}
	current := problem.ChecksumFiles()
	changed := map[string]core.Trial{}
	for name, sum := range s.findStoredChecksums(setup) {
		if current[name] == sum || problem.WritesFile(name) {
			continue
		}
		isUnrelated := func(trial core.Trial) bool { return !problem.ReferencesFile(trial.Lambda, name) }
		if related := slices.DeleteFunc(slices.Clone(trials), isUnrelated); len(related) > 0 {
			changed[name] = related[max(related.Best(), 0)]
		}
	}
	return changed
}

// checkFiles returns a ChangedFilesError if an input of the trials has changed.
func (s *Study) checkFiles(instance *ProblemInstance, setup string, trials core.History) error {
	if changed := s.findChangedFiles(instance, setup, trials); len(changed) > 0 {
		return &ChangedFilesError{Names: slices.Sorted(maps.Keys(changed))}
	}
	return nil
}

// checkFilesAfterTraining detects a file that changed while the runner was training.
func (r *runner) checkFilesAfterTraining() error {
	for _, q := range r.queues {
		if _, hasFiles := q.instance.Problem.(FileDependent); !hasFiles {
			continue
		}
		if err := r.checkFiles(q.instance, q.request.Setup, r.store.Models(q.request.Setup)); err != nil {
			return err
		}
	}
	return nil
}
