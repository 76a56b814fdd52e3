package photos

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/tiff"
)

func encodePNG(tb testing.TB, picture image.Image) []byte {
	tb.Helper()
	var buffer bytes.Buffer
	if err := png.Encode(&buffer, picture); err != nil {
		tb.Fatal(err)
	}
	return buffer.Bytes()
}

func encodeJPEG(tb testing.TB, picture image.Image) []byte {
	tb.Helper()
	var buffer bytes.Buffer
	if err := jpeg.Encode(&buffer, picture, &jpeg.Options{Quality: 90}); err != nil {
		tb.Fatal(err)
	}
	return buffer.Bytes()
}

func writeFile(tb testing.TB, dir, name string, content []byte) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	if err := saveFile(path, bytes.NewReader(content)); err != nil {
		tb.Fatal(err)
	}
	return path
}

func isNear(got, expected []float32, tolerance float64) bool {
	return slices.EqualFunc(got, expected, func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance })
}

// Pillow saved one test image in every format and orientation of testdata.
// Upright, its quadrants are red and green above blue and white; with alpha the
// last is transparent.
func TestEveryFormatGivesUprightImage(t *testing.T) {
	const side = 8
	paths, _ := filepath.Glob(filepath.Join("testdata", "*.*"))
	if len(paths) != 18 {
		t.Fatalf("found %d images", len(paths))
	}
	reader := NewReader(side)
	for _, path := range paths {
		pixels, err := reader.Read(path)
		if err != nil {
			t.Errorf("%s: %v", path, err)
			continue
		}
		at := func(x, y int) []float32 { return pixels[3*(y*side+x):][:3] }
		corners := slices.Concat(at(0, 0), at(side-1, 0), at(0, side-1), at(side-1, side-1))
		if !isNear(corners, []float32{1, -1, -1, -1, 1, -1, -1, -1, 1, 1, 1, 1}, 0.04) {
			t.Errorf("%s has corners %v", path, corners)
		}
	}
}

func TestGreyAndTranslucentPixels(t *testing.T) {
	grey, deep := image.NewGray(image.Rect(0, 0, 1, 1)), image.NewGray16(image.Rect(0, 0, 1, 1))
	grey.Set(0, 0, color.Gray{51})
	deep.Set(0, 0, color.Gray{51})
	translucent := image.NewNRGBA(image.Rect(0, 0, 1, 1))
	translucent.Set(0, 0, color.NRGBA{A: 204})
	reader := NewReader(2)
	for name, content := range map[string][]byte{"grey": encodeJPEG(t, grey), "16-bit": encodePNG(t, deep), "translucent": encodePNG(t, translucent)} {
		pixels, err := reader.Read(writeFile(t, t.TempDir(), name, content))
		if err != nil || !isNear(pixels, slices.Repeat([]float32{-0.6}, 12), 0.01) {
			t.Errorf("%s: got %v, %v", name, pixels, err)
		}
	}
}

func TestShrinkingIsAntialiased(t *testing.T) {
	stripes := image.NewGray(image.Rect(0, 0, 90, 90))
	for i := 0; i < len(stripes.Pix); i += 2 {
		stripes.Pix[i] = 255
	}
	pixels, err := NewReader(6).Read(writeFile(t, t.TempDir(), "stripes", encodePNG(t, stripes)))
	if err != nil || !isNear(pixels, make([]float32, 6*6*3), 0.05) {
		t.Errorf("fine stripes became %v, %v", pixels, err)
	}
}

// encodeCMYKTIFF returns a TIFF whose tag PhotometricInterpretation says CMYK.
func encodeCMYKTIFF(t *testing.T) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := tiff.Encode(&file, image.NewRGBA(image.Rect(0, 0, 2, 2)), nil); err != nil {
		t.Fatal(err)
	}
	const tag = "\x06\x01\x03\x00\x01\x00\x00\x00"
	return bytes.Replace(file.Bytes(), []byte(tag+"\x02"), []byte(tag+"\x05"), 1)
}

func TestRejectsInvalidImages(t *testing.T) {
	whole := encodePNG(t, image.NewGray(image.Rect(0, 0, 9, 9)))
	read := func(content []byte) error {
		_, err := NewReader(2).Read(writeFile(t, t.TempDir(), "invalid", content))
		return err
	}
	for expected, content := range map[error][]byte{
		errFormat:          []byte("<html>Not found</html>"),
		errUnsupportedTIFF: encodeCMYKTIFF(t),
		errTruncated:       whole[:len(whole)-8],
	} {
		if err := read(content); !errors.Is(err, expected) {
			t.Errorf("got %v, expected %v", err, expected)
		}
	}
	for size, content := range map[string][]byte{
		"32769 × 1 ":     encodePNG(t, image.NewGray(image.Rect(0, 0, MaxSide+1, 1))),
		"20000 × 20000 ": []byte("GIF89a\x20\x4e\x20\x4e\x00\x00\x00"),
	} {
		if err := read(content); err == nil || !strings.Contains(err.Error(), size) {
			t.Errorf("got %v, expected an error with the size %q", err, size)
		}
	}
}

func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "*.*"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	dir, reader := f.TempDir(), NewReader(4)
	f.Fuzz(func(t *testing.T, content []byte) {
		pixels, err := reader.Read(writeFile(t, dir, "image", content))
		if err == nil && !isNear(pixels, make([]float32, 4*4*3), 1) {
			t.Errorf("got %v", pixels)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	photo := image.NewRGBA(image.Rect(0, 0, 400, 260)) // as many pixels as an average flower photo
	for i := range photo.Pix {
		photo.Pix[i] = byte(100 + random.IntN(50))
	}
	path, reader := writeFile(b, b.TempDir(), "photo", encodeJPEG(b, photo)), NewReader(299)
	for b.Loop() {
		if _, err := reader.Read(path); err != nil {
			b.Fatal(err)
		}
	}
}
