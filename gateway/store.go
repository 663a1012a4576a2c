package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// store keeps a log for each key, until its TTL has passed with nothing added.
type store interface {
	// read returns a log from an offset on. One that is not there is empty.
	read(ctx context.Context, key string, from int) ([]byte, error)
	// append adds to a log in one step. Without create, one that has been deleted stays so.
	append(ctx context.Context, key string, lines []byte, create bool) error
	// replace with nothing deletes the log.
	replace(ctx context.Context, key string, log []byte) error
	// sweep deletes the logs that have expired.
	sweep()
}

// openStore returns a store that is open until ctx ends.
func openStore(ctx context.Context, where string, ttl time.Duration, log *slog.Logger) (store, error) {
	if strings.Contains(where, "://") {
		return openRedis(ctx, where, ttl, log)
	}
	if where == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("name a directory, since there is no default: %w", err)
		}
		where = filepath.Join(base, "kernelframe", "frames")
	}
	s := fileStore{where, ttl}
	return s, cmp.Or(s.append(ctx, "probe", nil, true), s.replace(ctx, "probe", nil))
}

// fileStore has a file for each log. A write outlives the process at once. It is not flushed to the disk, since
// losing a log's end to a power cut costs only a keyframe.
type fileStore struct {
	dir string
	ttl time.Duration
}

const fileSuffix = ".frames"

// unpolled changes nothing for a file, but spares Go four system calls to set it and to unset it.
const unpolled = syscall.O_NONBLOCK

func (s fileStore) path(key string) string { return filepath.Join(s.dir, key+fileSuffix) }

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s fileStore) read(ctx context.Context, key string, from int) ([]byte, error) {
	file, err := os.OpenFile(s.path(key), os.O_RDONLY|unpolled, 0)
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if time.Since(info.ModTime()) > s.ttl {
		return nil, s.replace(ctx, key, nil)
	}
	return io.ReadAll(io.NewSectionReader(file, int64(from), max(0, info.Size()-int64(from))))
}

func (s fileStore) append(_ context.Context, key string, lines []byte, create bool) error {
	const flags = os.O_WRONLY | os.O_APPEND | unpolled
	file, err := os.OpenFile(s.path(key), flags, 0)
	if errors.Is(err, fs.ErrNotExist) && create {
		if err = os.MkdirAll(s.dir, 0o700); err == nil { // it may have gone with the user's other caches
			file, err = os.OpenFile(s.path(key), flags|os.O_CREATE, 0o600)
		}
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

func (s fileStore) replace(_ context.Context, key string, log []byte) error {
	if log == nil {
		return unlessMissing(os.Remove(s.path(key)))
	}
	file, err := os.CreateTemp(s.dir, "*"+fileSuffix) // the sweep takes one that is left behind
	if err != nil {
		return err
	}
	_, err = file.Write(log)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), s.path(key))
}

func (s fileStore) sweep() {
	entries, _ := os.ReadDir(s.dir) // requests report a directory that cannot be used
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), fileSuffix) && time.Since(info.ModTime()) > s.ttl {
			_ = os.Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
}
