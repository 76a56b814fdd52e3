package photos

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.org/tunereg/internal/files/checksum"
)

// A Photo is an image file in a class's directory.
type Photo struct {
	// Path starts at the class's directory, and is separated by slashes.
	Path string
	// Err is the reason why the image cannot be read, once that is known.
	Err error
}

// Class returns the name of the photo's class.
func (p Photo) Class() string {
	class, _, _ := strings.Cut(p.Path, "/")
	return class
}

// A Directory holds one subdirectory of images for each class.
type Directory struct {
	Dir string
	// Photos is in the byte order of the paths.
	Photos []Photo
	// Skipped lists the files that are not images or are in no class, except
	// hidden and system files.
	Skipped []string
}

// imageExtensions includes formats that cannot be decoded, so that such a photo
// is reported and not skipped.
var imageExtensions = strings.Fields(`.jpg .jpeg .jpe .jfif .png .webp .gif .bmp .tif .tiff
	.heic .heif .avif .jxl .jp2 .ppm .pgm .dng .cr2 .cr3 .nef .arw .orf .raf .rw2`)

// maxDepth ends the walk of a cycle of symbolic links.
const maxDepth = 16

var errTooDeep = fmt.Errorf("the depth exceeds %d directories, perhaps by a cycle of symbolic links", maxDepth)

// Scan lists the images at any depth in dir's subdirectories, following links.
// It reads their headers, which detects most invalid ones quickly.
func Scan(dir string) (*Directory, error) {
	directory := &Directory{Dir: dir}
	if err := directory.walk("", 0); err != nil {
		return nil, err
	}
	slices.SortFunc(directory.Photos, func(a, b Photo) int { return strings.Compare(a.Path, b.Path) })
	return directory, nil
}

// Locate returns the path on disk of a file in the directory.
func (f *Directory) Locate(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

// Checksum returns the SHA-256 of what sha256sum would print for the photos.
func (f *Directory) Checksum() (string, error) {
	listing := sha256.New()
	for _, photo := range f.Photos {
		sum, err := checksum.HashFile(f.Locate(photo.Path))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(listing, "%s  %s\n", sum, photo.Path)
	}
	return hex.EncodeToString(listing.Sum(nil)), nil
}

func (f *Directory) walk(dir string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("%s: %w", f.Locate(dir), errTooDeep)
	}
	entries, err := os.ReadDir(f.Locate(dir))
	if err != nil {
		return fmt.Errorf("%s: %w", f.Locate(dir), translateError(err))
	}
	for _, entry := range entries {
		if isSystemFile(entry.Name()) {
			continue
		}
		name := path.Join(dir, entry.Name())
		info, err := os.Stat(f.Locate(name))
		switch {
		case err == nil && info.IsDir():
			if err := f.walk(name, depth+1); err != nil {
				return err
			}
		case err != nil && depth == 0:
			return fmt.Errorf("%s: %w", f.Locate(name), translateError(err)) // it may be a whole class
		case depth == 0, err == nil && !info.Mode().IsRegular():
			f.Skipped = append(f.Skipped, name)
		default:
			f.addFile(name)
		}
	}
	return nil
}

// addFile treats a file as an image if its content or its extension is that of
// one.
func (f *Directory) addFile(name string) {
	file, _, err := openImage(f.Locate(name))
	if err == nil {
		_ = file.Close()
	}
	if errors.Is(err, errFormat) && !slices.Contains(imageExtensions, strings.ToLower(path.Ext(name))) {
		f.Skipped = append(f.Skipped, name)
	} else {
		f.Photos = append(f.Photos, Photo{Path: name, Err: err})
	}
}

// isSystemFile recognises hidden files, and the thumbnails and resource forks
// that Windows, macOS and Synology drives create.
func isSystemFile(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"Thumbs.db", "desktop.ini", "__MACOSX", "@eaDir"}, name)
}
