package features

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/flowers"
	"example.org/tunereg/internal/files/checksum"
	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/progress"
	"example.org/tunereg/internal/vision/inception"
	"example.org/tunereg/internal/vision/photos"
)

// PhotoOptions configure the extraction of Inception-v3's features.
type PhotoOptions struct {
	// Weights names the network's safetensors file. If it is empty, the file is downloaded.
	Weights string
	// SkipUnreadable skips the images that cannot be read, instead of failing.
	SkipUnreadable bool
}

var (
	// ErrUnreadable is the suffix of the error for a directory in which some
	// images cannot be read.
	ErrUnreadable = errors.New("repair or remove them")
	// ErrNoWeights is the prefix of the error for a failed download of
	// Inception-v3.
	ErrNoWeights = errors.New("no weights")
)

// A photoJob runs Inception-v3 over a directory of photos.
type photoJob struct {
	*Job
	PhotoOptions
}

// extractFeatures returns a row for each readable photo.
func (j photoJob) extractFeatures(ctx context.Context, imageDir *photos.Directory) (*extraction, error) {
	const width = inception.FeatureCount
	if n := len(imageDir.Photos); n > npy.MaxValues/width {
		return nil, fmt.Errorf("%s holds %d images; the limit is %d", imageDir.Dir, n, npy.MaxValues/width)
	}
	net, weightsSHA256, err := j.openNetwork(ctx)
	if err != nil {
		return nil, err
	}
	values := j.runNetwork(ctx, net, imageDir)
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	r := record{
		Inputs: map[string]string{weightsInput: weightsSHA256},
		Settings: map[string]any{
			"network": "Inception-v3",
			"pixels":  "the whole image at 299 x 299, antialiased bilinear, 8-bit RGB scaled to [-1, 1]",
		},
	}
	var readable []photos.Photo
	for i, photo := range imageDir.Photos {
		if photo.Err != nil {
			fmt.Fprintf(j.log, "Cannot read %q: %v\n", imageDir.Locate(photo.Path), photo.Err)
			r.Unreadable = append(r.Unreadable, photo.Path)
			continue
		}
		copy(values[len(readable)*width:], values[i*width:][:width])
		readable, r.Paths = append(readable, photo), append(r.Paths, photo.Path)
	}
	if len(r.Unreadable) > 0 && !j.SkipUnreadable {
		return nil, fmt.Errorf("cannot read %d of the %d images in %s: %w",
			len(r.Unreadable), len(imageDir.Photos), imageDir.Dir, ErrUnreadable)
	}
	if err := checkClasses(imageDir.Dir, readable); err != nil {
		return nil, err
	}

	r.Classes = listClasses(readable)
	labels := make([]int64, len(readable))
	for i, photo := range readable {
		label, _ := slices.BinarySearch(r.Classes, photo.Class())
		labels[i] = int64(label)
	}
	return &extraction{
		features:    npy.Matrix{Rows: len(labels), Columns: width, Values: values[:len(labels)*width]},
		labels:      labels,
		writeLabels: func(w io.Writer) error { return npy.WriteIntegers(w, labels) },
		record:      r,
	}, nil
}

func (j photoJob) openNetwork(ctx context.Context) (net network, sha256 string, err error) {
	path := j.Weights
	if path == "" {
		if path, err = j.downloads.Get(ctx, j.weights); err != nil {
			return nil, "", fmt.Errorf("%w: %w", ErrNoWeights, err)
		}
	}
	if net, err = j.loadNetwork(path); err != nil {
		return nil, "", err
	}
	sha256, err = checksum.HashFile(path)
	return net, sha256, err
}

// runNetwork returns a row for each photo, and sets the Err of those that
// cannot be read. Each worker holds one image at a time. Once the job is
// certain to fail, the remaining images are only decoded, to report all
// unreadable ones quickly.
func (j photoJob) runNetwork(ctx context.Context, net network, imageDir *photos.Directory) []float32 {
	values := make([]float32, len(imageDir.Photos)*inception.FeatureCount)
	bar := progress.New(j.log, "Images", len(imageDir.Photos))
	defer bar.Close()

	var anyUnreadable atomic.Bool
	anyUnreadable.Store(slices.ContainsFunc(imageDir.Photos, func(p photos.Photo) bool { return p.Err != nil }))
	var nextIndex atomic.Int64
	var workers sync.WaitGroup
	for range min(j.workers, len(imageDir.Photos)) {
		workers.Go(func() {
			reader, computeFeatures := photos.NewReader(inception.Side), net()
			for ctx.Err() == nil {
				i := int(nextIndex.Add(1)) - 1
				if i >= len(imageDir.Photos) {
					return
				}
				pixels, err := reader.Read(imageDir.Locate(imageDir.Photos[i].Path))
				imageDir.Photos[i].Err = err
				if err != nil {
					anyUnreadable.Store(true)
				} else if j.SkipUnreadable || !anyUnreadable.Load() {
					copy(values[i*inception.FeatureCount:], computeFeatures(pixels))
				}
				bar.Add(1)
			}
		})
	}
	workers.Wait()
	return values
}

var (
	errTooFewClasses = errors.New("at least two classes are required, each in its own subdirectory")
	errSplitLayout   = errors.New("the subdirectories look like splits, not classes")
)

var imagesLayout = layout{features: "features.npy", labels: "labels.npy", record: "images.json"}

// ExtractImages writes the Inception-v3 features of the images in dir, which has a
// subdirectory for each class, into outputDir.
func (j *Job) ExtractImages(ctx context.Context, dir, outputDir string, opts PhotoOptions) (Summary, error) {
	imageDir, err := j.scanClasses(dir)
	if err != nil {
		return Summary{}, err
	}
	to, err := imagesLayout.openDestination(outputDir, nil, opts.Weights)
	if err != nil {
		return Summary{}, err
	}
	extracted, err := photoJob{Job: j, PhotoOptions: opts}.extractFeatures(ctx, imageDir)
	if err != nil {
		return Summary{}, err
	}
	extracted.record.Command = "tunereg features images " + dir
	return to.save(extracted, nil)
}

func (j *Job) scanClasses(dir string) (*photos.Directory, error) {
	if dir == "" {
		return nil, core.Usagef("specify a directory that has one subdirectory of images for each class")
	}
	imageDir, err := photos.Scan(dir)
	if err != nil {
		return nil, err
	}
	if err := checkClasses(imageDir.Dir, imageDir.Photos); err != nil {
		return nil, err
	}
	if split := findSplit(imageDir.Photos); split != "" {
		return nil, fmt.Errorf("%s: %w: specify one of them, such as %s", dir, errSplitLayout, imageDir.Locate(split))
	}
	if n := len(imageDir.Skipped); n > 0 {
		fmt.Fprintf(j.log, "Skipping %d of the files, which are not images or not in a subdirectory, such as %q\n",
			n, imageDir.Skipped[0])
	}
	return imageDir, nil
}

// listClasses returns the names of the photos' classes, in byte order.
func listClasses(all []photos.Photo) []string {
	classes := make([]string, len(all))
	for i, photo := range all {
		classes[i] = photo.Class()
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}

func checkClasses(dir string, all []photos.Photo) error {
	switch classes := listClasses(all); len(classes) {
	case 0:
		return fmt.Errorf("found no readable image in any subdirectory of %s: %w", dir, errTooFewClasses)
	case 1:
		return fmt.Errorf("found readable images in only one subdirectory of %s, %q: %w", dir, classes[0], errTooFewClasses)
	}
	return nil
}

// findSplit recognises the layout train/cat/1.jpg, test/cat/2.jpg, whose classes
// would otherwise be "train" and "test". It returns the name of one split.
func findSplit(all []photos.Photo) string {
	var training, heldOut string
	for _, photo := range all {
		if class := photo.Class(); path.Dir(photo.Path) != class {
			switch strings.ToLower(class) {
			case "train", "training":
				training = class
			case "test", "testing", "val", "valid", "validation":
				heldOut = class
			}
		}
	}
	if heldOut == "" {
		return ""
	}
	return training
}

// ErrNotFlowers marks photos that are not TensorFlow's flowers.
var ErrNotFlowers = errors.New("not the 3670 of flower_photos")

var flowersLayout = layout{features: flowers.FeaturesFile, labels: flowers.LabelsFile, record: "flowers.json"}

// ExtractFlowers writes the Inception-v3 features of TensorFlow's flower photos into
// outputDir. The input is their archive or directory; if it is empty, they are
// downloaded.
func (j *Job) ExtractFlowers(ctx context.Context, input, outputDir string, opts PhotoOptions) (result Summary, err error) {
	if input == "" {
		if input, err = j.downloads.Get(ctx, j.photos); err != nil {
			return Summary{}, err
		}
	}
	dir := input
	if !isDir(input) {
		if dir, err = os.MkdirTemp("", "tunereg-photos"); err != nil {
			return Summary{}, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if err := photos.Unpack(ctx, input, dir); err != nil {
			return Summary{}, err
		}
	}
	imageDir, err := j.scanFlowers(dir, input)
	if err != nil {
		return Summary{}, err
	}
	to, err := flowersLayout.openDestination(outputDir, nil, input, opts.Weights)
	if err != nil {
		return Summary{}, err
	}

	extracted, err := photoJob{Job: j, PhotoOptions: opts}.extractFeatures(ctx, imageDir)
	if err != nil {
		return Summary{}, err
	}
	extracted.useFloat16 = true
	extracted.record.Command = "tunereg features flowers"
	extracted.record.Inputs["photos"] = j.photosSHA256
	extracted.record.Paths = nil // the checksum of the photos determines them
	return to.save(extracted, nil)
}

// scanFlowers lists the photos in dir, which came from input, if they are the official ones.
func (j *Job) scanFlowers(dir, input string) (*photos.Directory, error) {
	if inner := filepath.Join(dir, "flower_photos"); isDir(inner) {
		dir = inner
	}
	imageDir, err := photos.Scan(dir)
	if err != nil {
		return nil, err
	}
	sum, err := imageDir.Checksum()
	if err == nil && sum != j.photosSHA256 {
		err = fmt.Errorf("the %d images in %s are %w, by their checksum", len(imageDir.Photos), input, ErrNotFlowers)
	}
	return imageDir, err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
