package e2e

import (
	"cmp"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the top. Those in one string may import each other, and unlisted ones are at the bottom.
var layers = []string{
	"cmd . internal/trial", "coordinator internal/inspect internal/export", "worker", "internal/job internal/network internal/store",
	"algorithms", "partition", "internal/source", "internal/format", "collectives",
}

func layerOf(path string) int {
	name := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(path, "github.com/manyfold-go/manyfold"), "/"), ".")
	layer := slices.IndexFunc(layers, func(roots string) bool {
		return slices.ContainsFunc(strings.Fields(roots), func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
	})
	return (layer + len(layers) + 1) % (len(layers) + 1)
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...").Output()
	must(t, err)
	checked := 0
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			ours := strings.HasPrefix(imported, "github.com/manyfold-go/")
			if ours && layerOf(imported) < layerOf(paths[0]) || imported == "unsafe" && !strings.HasSuffix(paths[0], "/kernel") && !strings.HasSuffix(paths[0], "/wire") {
				t.Errorf("%s imports %s", paths[0], imported)
			}
			checked++
		}
	}
	if checked < 100 {
		t.Errorf("only %d imports were found", checked)
	}
}
