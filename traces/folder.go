package traces

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	snapshotName = regexp.MustCompile(`(?i)\.(json|jsonl|ndjson)(\.gz)?$`)
	digits       = regexp.MustCompile(`\d+`)
)

// filesOf returns the paths of a folder's JSON files in natural order, and the names of what else
// it has that is not hidden. Any other path stands for itself.
func filesOf(folder string) (paths, others []string, err error) {
	if info, err := os.Stat(folder); folder == "-" || err != nil || !info.IsDir() {
		return []string{folder}, nil, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, nil, err
	}
	keys := map[string]string{}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."):
		case entry.IsDir() || !snapshotName.MatchString(name):
			others = append(others, name)
		default:
			path := filepath.Join(folder, name)
			paths, keys[path] = append(paths, path), naturalKey(name)
		}
	}
	if len(paths) == 0 {
		return nil, nil, fmt.Errorf("%s has no .json, .jsonl or .ndjson file", folder)
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(keys[a], keys[b]) })
	return paths, others, nil
}

// naturalKey sorts 2 before 10, by putting each number's length ahead of it. The ending is left off,
// so that state.json comes before state-2.json.
func naturalKey(name string) string {
	return digits.ReplaceAllStringFunc(snapshotName.ReplaceAllString(name, ""), func(number string) string {
		number = strings.TrimLeft(number, "0")
		return fmt.Sprintf("%03d%s", len(number), number)
	})
}
