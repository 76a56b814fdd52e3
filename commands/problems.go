package commands

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
)

// problemFlags select the problems to train.
type problemFlags struct {
	problems, regularizers, settings []string
	seed                             uint64
	dataFlags
}

type dataFlags struct{ features, labels string }

func (f *problemFlags) register(set *pflag.FlagSet, problemUsage string) {
	set.StringSliceVar(&f.problems, "problem", nil, problemUsage)
	set.Uint64Var(&f.seed, "seed", 0, "seed `N` of the data, the training and the tuners")
	set.StringArrayVar(&f.settings, "set", nil, "change a setting by `key=value`, such as epochs=400; may be repeated")
	f.dataFlags.register(set)
}

func (f *dataFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.features, "features", "", "a .npy `file` of features, instead of those of the one problem")
	set.StringVar(&f.labels, "labels", "", "the .npy `file` of their labels")
}

func (f dataFlags) validate() error {
	if (f.features == "") != (f.labels == "") {
		return core.Usagef("--features and --labels must be given together")
	}
	return nil
}

// A problemConfig is an experiment and the options to open it with.
type problemConfig struct {
	experiment core.Experiment
	options    core.Options
}

// withSetting returns a copy of the config with key set to value.
func (c problemConfig) withSetting(key, value string) problemConfig {
	settings := map[string]string{}
	maps.Copy(settings, c.options.Settings)
	settings[key] = value
	c.options.Settings = settings
	return c
}

// repeatOverSeeds returns the config on count consecutive seeds, starting from its own.
func (c problemConfig) repeatOverSeeds(count int) []problemConfig {
	configs := slices.Repeat([]problemConfig{c}, count)
	for n := range configs {
		configs[n].options.Seed += uint64(n)
	}
	return configs
}

// listDefaultProblems returns the names of the experiments that are in no group.
func listDefaultProblems(all []core.Experiment) []string {
	grouped := func(e core.Experiment) bool { return len(e.Groups) > 0 }
	return listNames(slices.DeleteFunc(slices.Clone(all), grouped), getExperimentName)
}

// listProblemGroups returns the distinct groups of the experiments.
func listProblemGroups(all []core.Experiment) []string {
	var groups []string
	for _, e := range all {
		for _, group := range e.Groups {
			if !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

// formatProblemUsage returns the usage of --problem, without the members of groups.
func formatProblemUsage(all []core.Experiment) string {
	defaults, groups := listDefaultProblems(all), listProblemGroups(all)
	usage := "`names` from " + strings.Join(defaults, ", ")
	if len(groups) > 0 {
		usage += ", or the groups " + strings.Join(groups, ", ") + " and their members"
	}
	return usage + " (default " + strings.Join(defaults, ",") + ")"
}

// selectExperiments returns the experiments whose name or group is requested.
func selectExperiments(requested []string, all []core.Experiment) ([]core.Experiment, error) {
	known := slices.Concat(listNames(all, getExperimentName), listProblemGroups(all))
	if _, err := selectByName("problem", requested, known, identity); err != nil {
		return nil, err
	}
	isRequested := func(name string) bool { return slices.Contains(requested, name) }
	isNotRequested := func(e core.Experiment) bool {
		return !isRequested(e.Name) && !slices.ContainsFunc(e.Groups, isRequested)
	}
	return slices.DeleteFunc(slices.Clone(all), isNotRequested), nil
}

func getExperimentName(e core.Experiment) string { return e.Name }

// selectConfigs returns a config for each selected problem. A regularizer or setting applies to the
// problems that accept it, and at least one must. The named regularizers replace the defaults,
// unless keepDefaults is set.
func selectConfigs(all []core.Experiment, f problemFlags, keepDefaults bool) ([]problemConfig, error) {
	if f.problems == nil {
		f.problems = listDefaultProblems(all)
	}
	experiments, err := selectExperiments(f.problems, all)
	if err != nil {
		return nil, err
	}
	if err := f.validate(); err != nil {
		return nil, err
	}
	if f.features != "" && len(experiments) > 1 {
		return nil, core.Usagef("--features needs one --problem, whose data it replaces")
	}
	settings, err := parsePairs("--set", f.settings)
	if err != nil {
		return nil, err
	}
	configs := make([]problemConfig, len(experiments))
	for i, e := range experiments {
		configs[i] = problemConfig{e, core.Options{Seed: f.seed, Features: f.features, Labels: f.labels}}
		for _, name := range e.Regularizers {
			if keepDefaults || len(f.regularizers) == 0 || slices.Contains(f.regularizers, name) {
				configs[i].options.Regularizers = append(configs[i].options.Regularizers, name)
			}
		}
	}
	for _, name := range f.regularizers {
		if err := addRegularizer(configs, name); err != nil {
			return nil, err
		}
	}
	configs = slices.DeleteFunc(configs, func(c problemConfig) bool { return len(c.options.Regularizers) == 0 })
	return configs, addSettings(configs, settings)
}

func addRegularizer(configs []problemConfig, name string) error {
	var rejections []string
	for i, c := range configs {
		if slices.Contains(c.options.Regularizers, name) {
			continue
		}
		if len(configs) > 1 { // a single problem is validated when it is opened
			c.options.Regularizers = []string{name}
			if _, err := c.experiment.Open(c.options); errors.Is(err, core.ErrUsage) {
				rejections = append(rejections, err.Error())
				continue
			} else if err != nil {
				return err
			}
		}
		configs[i].options.Regularizers = append(configs[i].options.Regularizers, name)
	}
	if len(rejections) == len(configs) {
		return core.Usagef("%s", strings.Join(slices.Compact(rejections), "; "))
	}
	return nil
}

// addSettings applies each setting to the problems that accept it.
func addSettings(configs []problemConfig, settings map[string]string) error {
	if len(settings) == 0 || len(configs) == 1 {
		configs[0].options.Settings = settings
		return nil
	}
	keys := slices.Sorted(maps.Keys(settings))
	rejections := map[string][]string{}
	for i, c := range configs {
		problem, err := c.experiment.Open(c.options)
		if err != nil {
			return err
		}
		for _, key := range keys {
			changed := configs[i].withSetting(key, settings[key])
			if err := changed.checkSetting(key, problem.Describe()); errors.Is(err, core.ErrUsage) {
				rejections[key] = append(rejections[key], err.Error())
				continue
			} else if err != nil {
				return err
			}
			configs[i] = changed
		}
	}
	for _, key := range keys {
		if len(rejections[key]) == len(configs) {
			return core.Usagef("%s", strings.Join(slices.Compact(rejections[key]), "; "))
		}
	}
	return nil
}

// checkSetting returns an error if the problem rejects the setting key. It opens the problem only
// if key has no default and belongs to no regularizer in use.
func (c problemConfig) checkSetting(key string, defaults core.Description) error {
	_, hasDefault := defaults.Settings[key]
	dot := strings.LastIndex(key, ".")
	if hasDefault || dot > 0 && slices.Contains(c.options.Regularizers, key[:dot]) {
		return nil
	}
	_, err := c.experiment.Open(c.options)
	return err
}

// openInstances opens the configs in parallel, and returns the first error in their order.
func openInstances(ctx context.Context, configs []problemConfig, workers int) ([]*study.ProblemInstance, error) {
	instances, errs := make([]*study.ProblemInstance, len(configs)), make([]error, len(configs))
	var group errgroup.Group
	group.SetLimit(workers)
	for i, c := range configs {
		group.Go(func() error {
			instances[i], errs[i] = study.Open(ctx, c.experiment, c.options)
			return nil
		})
	}
	return instances, cmp.Or(group.Wait(), cmp.Or(errs...))
}
