package features

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"example.org/tunereg/internal/files/download"
	"example.org/tunereg/internal/files/gunzip"
	"example.org/tunereg/internal/vision/inception"
)

// sources locates the raw data and the network's weights.
type sources struct {
	downloads download.Cache
	// digits holds MNIST's training images, training labels, test images and test labels.
	digits          [4]idxFile
	photos, weights download.File
	// photosSHA256 is the checksum of the flower photos' listing.
	photosSHA256 string
	loadNetwork  func(weights string) (network, error)
}

// An idxFile is one of MNIST's four files.
type idxFile struct {
	gzipped download.File
	// sha256 is the checksum of its content, however it was compressed.
	sha256 string
}

// A network returns a function from pixels to features, for one goroutine.
type network func() func(pixels []float32) []float32

func newOfficialSources() sources {
	idx := func(name string, size int64, gzippedSHA256, sha256 string) idxFile {
		return idxFile{sha256: sha256, gzipped: download.File{
			Name:       name,
			URL:        "https://storage.googleapis.com/cvdf-datasets/mnist/" + name,
			Size:       size,
			SHA256:     gzippedSHA256,
			ManualHint: "specify the directory of all four files",
		}}
	}
	return sources{
		downloads: download.UserCache(),
		digits: [4]idxFile{
			idx("train-images-idx3-ubyte.gz", 9912422,
				"440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
				"ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"),
			idx("train-labels-idx1-ubyte.gz", 28881,
				"3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
				"65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"),
			idx("t10k-images-idx3-ubyte.gz", 1648877,
				"8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
				"0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"),
			idx("t10k-labels-idx1-ubyte.gz", 4542,
				"f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
				"ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"),
		},
		photos: download.File{
			Name:       "flower_photos.tgz",
			URL:        "https://storage.googleapis.com/download.tensorflow.org/example_images/flower_photos.tgz",
			Size:       228813984,
			SHA256:     "4c54ace7911aaffe13a365c34f650e71dd5bf1be0a58b464e5a7183e3e595d9c",
			ManualHint: "specify the archive or its directory",
		},
		photosSHA256: "b0e4a7892b26e34391f1a05013ff529f609896cbf59a5fc33f639cc73b192483",
		weights: download.File{
			Name:       "inception_v3.tv_in1k.safetensors",
			URL:        "https://huggingface.co/timm/inception_v3.tv_in1k/resolve/393d84cc85c467d8fbc0dc81a65c04e87a32572c/model.safetensors",
			Size:       95533832,
			SHA256:     "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
			ManualHint: "specify the file",
		},
		loadNetwork: loadInception,
	}
}

func loadInception(weights string) (network, error) {
	loaded, err := inception.Load(weights)
	if err != nil {
		return nil, err
	}
	return func() func([]float32) []float32 { return loaded.NewExtractor().Extract }, nil
}

// maxIDXBytes exceeds the size of the largest of MNIST's files.
const maxIDXBytes = 50 << 20

func (f idxFile) name() string { return strings.TrimSuffix(f.gzipped.Name, ".gz") }

// digits holds the pixels and labels of MNIST's two sets.
type digits struct{ trainImages, trainLabels, testImages, testLabels []byte }

// readDigits reads the four files in dir or, if dir is empty, downloads them.
func (j *Job) readDigits(ctx context.Context, dir string) (digits, error) {
	var d digits
	for i, values := range []*[]byte{&d.trainImages, &d.trainLabels, &d.testImages, &d.testLabels} {
		path, err := j.findIDX(ctx, dir, j.digits[i])
		if err != nil {
			return digits{}, err
		}
		if *values, err = readIDX(path, j.digits[i]); err != nil {
			return digits{}, err
		}
	}
	return d, nil
}

func (s sources) listDigitChecksums() map[string]string {
	checksums := map[string]string{}
	for _, file := range s.digits {
		checksums[file.name()] = file.sha256
	}
	return checksums
}

// findIDX returns the file's path in dir or, if dir is empty, downloads it.
func (j *Job) findIDX(ctx context.Context, dir string, file idxFile) (string, error) {
	if dir == "" {
		return j.downloads.Get(ctx, file.gzipped)
	}
	// The second form is the name stored inside the official .gz files.
	for _, name := range []string{file.name(), strings.Replace(file.name(), "-idx", ".idx", 1)} {
		for _, extension := range []string{".gz", ""} {
			path := filepath.Join(dir, name+extension)
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("found neither %s nor its .gz", filepath.Join(dir, file.name()))
}

// readIDX returns the pixels or labels in a file, which must be the official
// one: Fashion-MNIST and others reuse its name.
func readIDX(path string, official idxFile) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var content []byte
	r, err := gunzip.NewReader(file)
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(r, maxIDXBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("%s is truncated or corrupt: %w", path, err)
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(content)); sum != official.sha256 {
		return nil, fmt.Errorf("%s is truncated, or is not MNIST's: its %d bytes have SHA-256 %s, not %s",
			path, len(content), sum, official.sha256)
	}
	// The fourth byte counts the dimensions, whose lengths take four bytes each.
	return content[4+4*int(content[3]):], nil
}
