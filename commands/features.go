package commands

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/experiments/mnist"
	"example.org/tunereg/internal/features"
)

func newFeaturesCommand(cli.App) *cobra.Command {
	const sources = "mnist, networks, flowers or images"
	cmd := &cobra.Command{
		Use:   "features",
		Short: "Rebuild the built-in features, or extract features from your images",
		Args:  cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return core.Usagef("unknown source of features %q: choose %s", args[0], sources)
			}
			return core.Usagef("features requires a source: %s", sources)
		},
	}
	cmd.AddCommand(newMNISTFeaturesCommand(), newNetworksCommand(),
		newFlowerFeaturesCommand(), newImageFeaturesCommand())
	return cmd
}

func newMNISTFeaturesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mnist [DIR]",
		Short: "Train a LeNet on MNIST and write its hidden units",
		Long: `Train a LeNet on MNIST's 60,000 training images, and write its hidden units for
those and for the 10,000 test images. A published network's weights are written too.

DIR holds the four official IDX files, gzipped or not. Without it they are downloaded.`,
	}
	var training features.Training
	set := cmd.Flags()
	set.StringVar(&training.Network, "network", "lenet",
		"train the network `NAME`: lenet, "+strings.Join(mnist.Networks, ", "))
	set.Uint64Var(&training.Seed, "seed", 0, "draw the initial weights, shuffles and dropout from seed `N`")
	set.IntVar(&training.Epochs, "epochs", 0, "train for `N` epochs (default: as the network's recipe says)")
	return setFeatureSource(cmd, func(job *features.Job, images, out string) (features.Summary, error) {
		if set.Changed("epochs") && training.Epochs < 1 {
			return features.Summary{}, core.Usagef("--epochs must be at least 1, not %d", training.Epochs)
		}
		return job.ExtractMNIST(cmd.Context(), images, out, training)
	})
}

func newNetworksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "networks [DIR]",
		Short: "Compute the features of the other LeNets from their weights",
		Long: `Compute the MNIST features of the other LeNets from their weights, and
keep them in your cache directory for --set network=NAME. Those that are there already
are not computed again.

DIR holds MNIST's four official IDX files, gzipped or not. Without it they are downloaded.`,
	}
	weights := cmd.Flags().String("weights", filepath.Join("results", "networks"), "read the weights from `DIR`")
	return setJobRunner(cmd, func(job *features.Job, images string) error {
		for _, network := range mnist.Networks {
			if err := job.CacheNetworkFeatures(cmd.Context(), network, images, *weights); err != nil {
				return err
			}
		}
		return nil
	})
}

func newFlowerFeaturesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flowers [FOLDER|ARCHIVE]",
		Short: "Write the Inception-v3 features of TensorFlow's flower photos",
		Long: `Write the Inception-v3 features of the 3,670 photos in TensorFlow's flower_photos.

Name flower_photos.tgz or the directory that it unpacks to. Without either it is downloaded.`,
	}
	opts := registerPhotoFlags(cmd)
	return setFeatureSource(cmd, func(job *features.Job, input, out string) (features.Summary, error) {
		return job.ExtractFlowers(cmd.Context(), input, out, *opts)
	})
}

func newImageFeaturesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "images DIR",
		Short: "Write the Inception-v3 features of your own images",
		Long: `Write the Inception-v3 features of the images in DIR, which has one subdirectory for each class.

--features and --labels take the resulting features.npy and labels.npy. images.json names
the class of each label and the image of each row.`,
		Example: `  tunereg features images pets --out pets-features
  tunereg table1 --problem flowers --features pets-features/features.npy --labels pets-features/labels.npy`,
	}
	opts := registerPhotoFlags(cmd)
	cmd.Flags().BoolVar(&opts.SkipUnreadable, "skip-unreadable", false,
		"skip images that cannot be read, instead of failing")
	return setFeatureSource(cmd, func(job *features.Job, dir, out string) (features.Summary, error) {
		return job.ExtractImages(cmd.Context(), dir, out, *opts)
	})
}

func registerPhotoFlags(cmd *cobra.Command) *features.PhotoOptions {
	var opts features.PhotoOptions
	cmd.Flags().StringVar(&opts.Weights, "weights", "",
		"read Inception-v3 from the safetensors `FILE`, instead of downloading timm/inception_v3.tv_in1k")
	return &opts
}

// setJobRunner makes cmd call run with its optional argument.
func setJobRunner(cmd *cobra.Command, run func(job *features.Job, input string) error) *cobra.Command {
	var workers int
	registerWorkers(cmd.Flags(), &workers)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 {
			return core.Usagef("%s takes one path, but got %q", cmd.CommandPath(), args)
		}
		if workers < 1 {
			return core.Usagef("--workers must be at least 1, not %d", workers)
		}
		return addFeaturesHint(run(features.NewJob(workers, cmd.ErrOrStderr()), strings.Join(args, "")))
	}
	return cmd
}

// A featureSource extracts features from input, and writes them to the directory out.
type featureSource func(job *features.Job, input, out string) (features.Summary, error)

// setFeatureSource is setJobRunner for a command that writes to --out and prints a summary.
func setFeatureSource(cmd *cobra.Command, source featureSource) *cobra.Command {
	out := cmd.Flags().String("out", filepath.Join("results", "latest"), "write the files to `DIR`")
	return setJobRunner(cmd, func(job *features.Job, input string) error {
		if *out == "" {
			return core.Usagef("--out must name a directory")
		}
		summary, err := source(job, input, *out)
		if err != nil {
			return addOutputConflictHint("out", err)
		}
		printFeatures(cmd, summary)
		return nil
	})
}

func printFeatures(cmd *cobra.Command, summary features.Summary) {
	if summary.Note != "" {
		cmd.PrintErrln("Note:", summary.Note)
	}
	w := cmd.OutOrStdout()
	if summary.TestAccuracy > 0 {
		fmt.Fprintf(w, "LeNet test accuracy: %.2f%%\n", 100*summary.TestAccuracy)
	}
	fmt.Fprintf(w, "%d examples of %d classes, with %d features each\n",
		summary.Examples, summary.Classes, summary.Width)
	fmt.Fprintf(w, "features  %s\nlabels    %s\nrecord    %s\n", summary.Features, summary.Labels, summary.Record)
	if summary.Weights != "" {
		fmt.Fprintf(w, "weights   %s\n", summary.Weights)
	}
}

func addFeaturesHint(err error) error {
	switch {
	case errors.Is(err, features.ErrUnreadable):
		return fmt.Errorf("%w, or pass --skip-unreadable", err)
	case errors.Is(err, features.ErrNotFlowers):
		return fmt.Errorf("%w: for other images use `tunereg features images`", err)
	case errors.Is(err, features.ErrNoWeights):
		return fmt.Errorf("%w, as --weights FILE", err)
	}
	return err
}
