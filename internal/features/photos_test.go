package features

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/experiments/flowers"
	"example.org/tunereg/internal/dataset"
	"example.org/tunereg/internal/files/npy"
)

// encodeGreyPNG returns an image of one pixel with the given grey level.
func encodeGreyPNG(level byte) []byte {
	var buffer bytes.Buffer
	_ = png.Encode(&buffer, &image.Gray{Pix: []byte{level}, Stride: 1, Rect: image.Rect(0, 0, 1, 1)})
	return buffer.Bytes()
}

// checkRows checks the grey level and the label of each row that was written.
func (f *fixture) checkRows(features, labels string, expectedLevels, expectedLabels []int) {
	f.Helper()
	set, err := dataset.Read(npy.Disk, filepath.Join(f.out, features), filepath.Join(f.out, labels))
	f.checkNoError(err)
	var levels []int
	for i := range set.Len() {
		levels = append(levels, int((set.Row(i)[set.Width-1]+1)*127.5+0.5))
	}
	if !slices.Equal(levels, expectedLevels) || !slices.Equal(set.Labels, expectedLabels) {
		f.Errorf("got greys %v with labels %v, expected %v with %v", levels, set.Labels, expectedLevels, expectedLabels)
	}
}

func TestImages(t *testing.T) {
	f := newFixture(t)
	dir := f.writeTempDir(map[string][]byte{
		"cat/b.png": encodeGreyPNG(30), "cat/C.PNG": encodeGreyPNG(20), "cat-like/1.png": encodeGreyPNG(10), "dog/1.png": encodeGreyPNG(40), "LICENSE.txt": nil,
	})
	r := f.mustRun(f.newImagesTask(dir, PhotoOptions{}))
	f.checkRows("features.npy", "labels.npy", []int{10, 20, 30, 40}, []int{1, 0, 0, 2})
	if !slices.Equal(r.Classes, []string{"cat", "cat-like", "dog"}) ||
		!slices.Equal(r.Paths, []string{"cat-like/1.png", "cat/C.PNG", "cat/b.png", "dog/1.png"}) ||
		r.Inputs["weights"] != f.weights.SHA256 {
		t.Errorf("got the record %+v", r)
	}
}

func TestEveryUnreadableImageIsNamed(t *testing.T) {
	f := newFixture(t)
	cut := encodeGreyPNG(1)[:45]
	dir := f.writeTempDir(map[string][]byte{"a/cut.png": cut, "b/1.png": encodeGreyPNG(10), "b/empty.jpg": nil, "c/2.png": encodeGreyPNG(20), "c/last.png": cut})
	checkLogged := func() {
		for _, name := range []string{"cut.png", "empty.jpg", "last.png"} {
			if !strings.Contains(f.log.String(), name) {
				t.Errorf("%s is not named in %q", name, f.log.String())
			}
		}
	}
	err := f.mustFail(f.newImagesTask(dir, PhotoOptions{}))
	if !errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), "3 of the 5") {
		t.Errorf("got %v, expected ErrUnreadable for 3 of the 5 images", err)
	}
	checkLogged()

	r := f.mustRun(f.newImagesTask(dir, PhotoOptions{SkipUnreadable: true}))
	checkLogged()
	f.checkRows("features.npy", "labels.npy", []int{10, 20}, []int{0, 1})
	if len(r.Unreadable) != 3 || !slices.Equal(r.Classes, []string{"b", "c"}) {
		t.Errorf("got the record %+v", r)
	}
}

func TestImagesRejectsInvalidInput(t *testing.T) {
	f := newFixture(t)
	grey := encodeGreyPNG(1)
	f.mustFailMentioning("nowhere", f.newImagesTask(filepath.Join(t.TempDir(), "nowhere"), PhotoOptions{}))
	f.mustFailWith(errTooFewClasses, f.newImagesTask(f.writeTempDir(map[string][]byte{"1.png": grey}), PhotoOptions{}))
	f.mustFailWith(errTooFewClasses, f.newImagesTask(f.writeTempDir(map[string][]byte{"a/1.png": grey}), PhotoOptions{}))
	halfReadable := f.writeTempDir(map[string][]byte{"a/1.png": grey, "b/1.png": nil})
	f.mustFailWith(errTooFewClasses, f.newImagesTask(halfReadable, PhotoOptions{SkipUnreadable: true}))
	splits := f.writeTempDir(map[string][]byte{"train/a/1.png": grey, "val/a/1.png": grey})
	f.mustFailWith(errSplitLayout, f.newImagesTask(splits, PhotoOptions{}))

	dir := f.writeTempDir(map[string][]byte{"a/1.png": grey, "b/1.png": grey})
	if _, err := f.newImagesTask(dir, PhotoOptions{})(filepath.Join(dir, "a", "1.png")); err == nil {
		t.Error("a file was accepted as the output directory")
	}
	f.loadNetwork = loadInception
	f.mustFailMentioning("1.png", f.newImagesTask(dir, PhotoOptions{Weights: filepath.Join(dir, "a", "1.png")}))
}

func TestFlowersFromDirectoryArchiveOrDownload(t *testing.T) {
	f := newFixture(t)
	files := map[string][]byte{
		"flower_photos/daisy/1.jpg": encodeGreyPNG(10), "flower_photos/roses/1.jpg": encodeGreyPNG(20), "flower_photos/LICENSE.txt": nil,
	}
	parent := f.writeTempDir(files)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	f.checkNoError(w.AddFS(os.DirFS(parent)))
	f.checkNoError(w.Close())
	f.photos = f.serve("flower_photos.tgz", compress(archive.Bytes()))
	f.photosSHA256 = computeSHA256(fmt.Appendf(nil, "%s  daisy/1.jpg\n%s  roses/1.jpg\n", computeSHA256(encodeGreyPNG(10)), computeSHA256(encodeGreyPNG(20))))
	archives := f.writeTempDir(map[string][]byte{"plain.tar": archive.Bytes(), "cut.tgz": compress(archive.Bytes())[:100]})

	downloaded := f.mustRun(f.newFlowersTask(""))
	f.checkRows(flowers.FeaturesFile, flowers.LabelsFile, []int{10, 20}, []int{0, 1})
	for _, input := range []string{parent, filepath.Join(parent, "flower_photos"), filepath.Join(archives, "plain.tar")} {
		if r := f.mustRun(f.newFlowersTask(input)); !maps.Equal(r.Values, downloaded.Values) {
			t.Errorf("%s gave other features than the download", input)
		}
	}

	f.mustFailMentioning("truncated", f.newFlowersTask(filepath.Join(archives, "cut.tgz")))
	files["flower_photos/roses/1.jpg"] = encodeGreyPNG(21)
	f.mustFailWith(ErrNotFlowers, f.newFlowersTask(f.writeTempDir(files)))
}
