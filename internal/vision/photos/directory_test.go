package photos

import (
	"archive/tar"
	"bytes"
	"errors"
	"image"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestScan(t *testing.T) {
	dir, dot := t.TempDir(), encodePNG(t, image.NewGray(image.Rect(0, 0, 1, 1)))
	images := []string{"a-b/1.png", "a/2020/x.png", "a/B.PNG", "a/misnamed.jpg", "a/no ending", "猫/1.png"}
	for _, name := range slices.Concat(images, []string{"cover.png", "a/._B.PNG", ".cache/1.png", "__MACOSX/a/1.png"}) {
		writeFile(t, dir, name, dot)
	}
	for _, name := range []string{"LICENSE.txt", "a/notes.txt", "a/Thumbs.db", "a/phone.HEIC", "a/page.JPG"} {
		writeFile(t, dir, name, []byte("other bytes"))
	}

	directory, err := Scan(dir)
	if err != nil {
		t.Fatal(err)
	}
	var readable, unreadable []string
	for _, photo := range directory.Photos {
		if photo.Err == nil {
			readable = append(readable, photo.Path)
		} else {
			unreadable = append(unreadable, photo.Path)
		}
	}
	if !slices.Equal(readable, images) ||
		!slices.Equal(unreadable, []string{"a/page.JPG", "a/phone.HEIC"}) ||
		!slices.Equal(directory.Skipped, []string{"LICENSE.txt", "a/notes.txt", "cover.png"}) {
		t.Errorf("readable %q, unreadable %q, skipped %q", readable, unreadable, directory.Skipped)
	}
}

func TestScanFollowsLinksAndDetectsCycles(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	writeFile(t, elsewhere, "1.png", encodePNG(t, image.NewGray(image.Rect(0, 0, 1, 1))))
	if err := os.Symlink(elsewhere, filepath.Join(dir, "linked")); err != nil {
		t.Skip(err)
	}
	if directory, err := Scan(dir); err != nil || len(directory.Photos) != 1 || directory.Photos[0].Class() != "linked" {
		t.Errorf("got %v, %v", directory, err)
	}
	if err := os.Symlink(".", filepath.Join(elsewhere, "loop")); err != nil {
		t.Fatal(err)
	}
	if _, err := Scan(dir); !errors.Is(err, errTooDeep) {
		t.Errorf("got %v", err)
	}
}

func TestUnpackRejectsInvalidArchives(t *testing.T) {
	for expected, entry := range map[error]*tar.Header{
		errOutsideArchive:  {Name: "../escaped"},
		errArchiveTooLarge: {Name: "huge", Size: MaxUnpacked + 1},
		errTruncated:       {Name: "short", Size: 10},
	} {
		var archive bytes.Buffer
		if err := tar.NewWriter(&archive).WriteHeader(entry); err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		err := Unpack(t.Context(), writeFile(t, dir, "a.tar", archive.Bytes()), filepath.Join(dir, "unpacked"))
		if !errors.Is(err, expected) {
			t.Errorf("got %v, expected %v", err, expected)
		}
	}
}
