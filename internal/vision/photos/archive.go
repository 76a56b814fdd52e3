package photos

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.org/tunereg/internal/files/gunzip"
)

// MaxUnpacked is the limit on an archive's unpacked size, in bytes.
const MaxUnpacked = 1 << 30

var (
	errOutsideArchive  = errors.New("is outside the archive's directory")
	errArchiveTooLarge = fmt.Errorf("its unpacked size exceeds the limit of %d bytes", MaxUnpacked)
)

// Unpack copies the regular files of a tar archive, gzipped or not, into dir.
func Unpack(ctx context.Context, archive, dir string) error {
	if err := unpackArchive(ctx, archive, dir); err != nil {
		return fmt.Errorf("unpacking %s as a .tgz or .tar archive: %w", archive, translateError(err))
	}
	return nil
}

func unpackArchive(ctx context.Context, archive, dir string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content, err := gunzip.NewReader(file)
	if err != nil {
		return err
	}
	entries := tar.NewReader(content)
	for remainingBytes := int64(MaxUnpacked); ctx.Err() == nil; {
		entry, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case entry.Typeflag != tar.TypeReg:
			continue
		case !filepath.IsLocal(entry.Name):
			return fmt.Errorf("%q %w", entry.Name, errOutsideArchive)
		case entry.Size > remainingBytes:
			return errArchiveTooLarge
		}
		remainingBytes -= entry.Size
		if err := saveFile(filepath.Join(dir, entry.Name), entries); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func saveFile(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, content); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}
