package tail

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyTheEndIsKept(t *testing.T) {
	var end Buffer
	fmt.Fprint(&end, strings.Repeat("é", Size))
	fmt.Fprint(&end, "ok\n")
	if want := "?" + strings.Repeat("é", Size/2-2) + "ok"; end.Text() != want {
		t.Errorf("got %q", end.Text())
	}
}
