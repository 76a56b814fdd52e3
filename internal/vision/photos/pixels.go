// Package photos finds images in directories and archives, and turns them into a
// network's input.
package photos

import (
	"errors"
	"fmt"
	"image"
	_ "image/gif" // formats register themselves
	_ "image/jpeg"
	_ "image/png"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/bmp" // registers itself
	"golang.org/x/image/draw"
	"golang.org/x/image/tiff"
	_ "golang.org/x/image/webp" // registers itself
)

// The largest image that is decoded. A 200-megapixel camera fits.
const (
	MaxPixels = 1 << 28
	MaxSide   = 1 << 15
)

var (
	errFormat          = errors.New("not a JPEG, PNG, WebP, GIF, BMP or TIFF image")
	errUnsupportedTIFF = errors.New("an unsupported kind of TIFF, such as CMYK or JPEG-compressed: save it as PNG")
	errTruncated       = errors.New("the file is truncated")
)

// A Reader turns images into square arrays of pixels. It is not safe for
// concurrent use.
type Reader struct {
	square *image.RGBA
	pixels []float32
}

// NewReader returns a Reader of side × side pixels.
func NewReader(side int) *Reader {
	return &Reader{square: image.NewRGBA(image.Rect(0, 0, side, side)), pixels: make([]float32, side*side*3)}
}

// Read returns the whole image, upright and on a white background, resized by an
// antialiased bilinear filter: RGB in [−1, 1], channels last. The next call
// reuses the slice. Errors do not name the file.
func (r *Reader) Read(path string) ([]float32, error) {
	file, format, err := openImage(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	source, _, err := image.Decode(newReaderFromStart(file))
	if err != nil {
		return nil, translateError(err)
	}
	if format == "webp" {
		expandLevels(source)
	}
	bounds := r.square.Bounds()
	draw.Draw(r.square, bounds, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(r.square, bounds, source, source.Bounds(), draw.Over, nil)

	// The filter is symmetric, so the small square is rotated instead of the
	// photo.
	side := bounds.Dx()
	origin, right, down := readOrientation(newReaderFromStart(file), format).computeStrides(side)
	for y := range side {
		for x := range side {
			from, to := r.square.Pix[4*(origin+x*right+y*down):][:3], r.pixels[3*(y*side+x):][:3]
			to[0], to[1], to[2] = levels[from[0]], levels[from[1]], levels[from[2]]
		}
	}
	return r.pixels, nil
}

var levels = func() (table [256]float32) {
	for level := range table {
		table[level] = float32(2*level-255) / 255
	}
	return table
}()

// openImage reads only an image's header, and rejects an image that is too
// large.
func openImage(path string) (*os.File, string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, "", translateError(err)
	}
	config, format, err := image.DecodeConfig(newReaderFromStart(file))
	switch width, height := config.Width, config.Height; {
	case err != nil:
		err = translateError(err)
	case min(width, height) < 1:
		err = errors.New("the image has no pixels")
	case max(width, height) > MaxSide || width*height > MaxPixels:
		err = fmt.Errorf("%d × %d pixels is over the limit of %d, or %d a side", width, height, MaxPixels, MaxSide)
	default:
		return file, format, nil
	}
	_ = file.Close()
	return nil, "", err
}

func translateError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if _, ok := errors.AsType[tiff.UnsupportedError](err); ok {
		return fmt.Errorf("%w (%w)", errUnsupportedTIFF, err)
	}
	switch {
	case errors.Is(err, image.ErrFormat):
		return errFormat
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errTruncated
	}
	return err
}

func newReaderFromStart(file *os.File) io.ReadSeeker {
	return io.NewSectionReader(file, 0, math.MaxInt64)
}

// An orientation is the value of the EXIF tag Orientation, from 1 to 8.
type orientation uint16

var formatsWithEXIF = map[string]imagemeta.ImageFormat{
	"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "tiff": imagemeta.TIFF, "webp": imagemeta.WebP,
}

// readOrientation treats an image with missing or corrupt metadata as upright,
// as viewers do.
func readOrientation(r io.ReadSeeker, format string) orientation {
	var value uint16
	_, _ = imagemeta.Decode(imagemeta.Options{
		R:               r,
		ImageFormat:     formatsWithEXIF[format],
		Sources:         imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Namespace == "IFD0" && tag.Tag == "Orientation" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			value, _ = tag.Value.(uint16)
			return imagemeta.ErrStopWalking
		},
	})
	return orientation(value)
}

// computeStrides locates the upright image in a stored square: the index of its
// top left pixel, and the strides to the right and down.
func (o orientation) computeStrides(side int) (origin, right, down int) {
	topRight, bottomLeft, bottomRight := side-1, side*(side-1), side*side-1
	switch o {
	case 2:
		return topRight, -1, side
	case 3:
		return bottomRight, -1, -side
	case 4:
		return bottomLeft, 1, -side
	case 5:
		return 0, side, 1
	case 6:
		return bottomLeft, -side, 1
	case 7:
		return bottomRight, -side, -1
	case 8:
		return topRight, side, -1
	default:
		return 0, 1, side
	}
}

// expandLevels corrects a lossy WebP image. That format uses limited-range
// levels, with luma from 16 to 235 and chroma from 16 to 240, but the image
// package converts to RGB as if they were full-range, which reduces the
// contrast.
func expandLevels(decoded image.Image) {
	if withAlpha, ok := decoded.(*image.NYCbCrA); ok {
		decoded = &withAlpha.YCbCr
	}
	if planes, ok := decoded.(*image.YCbCr); ok {
		rescalePlane(planes.Y, 16, 0, 255.0/219)
		rescalePlane(planes.Cb, 128, 128, 255.0/224)
		rescalePlane(planes.Cr, 128, 128, 255.0/224)
	}
}

// rescalePlane maps the level from to the level to, and multiplies distances
// from it by gain.
func rescalePlane(plane []byte, from, to, gain float64) {
	var table [256]byte
	for level := range table {
		table[level] = byte(math.Round(min(255, max(0, to+gain*(float64(level)-from)))))
	}
	for i, level := range plane {
		plane[i] = table[level]
	}
}
