package team

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestEveryIndexIsVisitedOnce(t *testing.T) {
	for threads := 1; threads <= 5; threads++ {
		team := New(threads)
		for n := range 200 {
			visits := make([]int, n)
			visit := func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					visits[i]++
				}
			}
			team.Split(threads, n, visit)
			if n%50 == 0 {
				time.Sleep(3 * linger) // the helpers end, and must come back
			}
			team.Chunks(n, 7, visit)
			for i, count := range visits {
				if count != 2 {
					t.Fatalf("%d threads, %d items: item %d visited %d times by two loops", threads, n, i, count)
				}
			}
		}
	}
}

func TestTryReturnsTheEarliestError(t *testing.T) {
	err := New(4).Try(1000, 1, func(_, lo, _ int) error {
		if lo >= 300 {
			return fmt.Errorf("at %d", lo)
		}
		return nil
	})
	if err == nil || err.Error() != "at 300" {
		t.Fatal(err)
	}
}

func TestAHelpersPanicReachesTheCaller(t *testing.T) {
	cause := errors.New("boom")
	defer func() {
		if failure := Recovered(recover()); !errors.Is(failure, cause) || !strings.Contains(failure.Error(), "team_test.go") {
			t.Fatal(failure)
		}
	}()
	New(3).Run(3, func(thread int) {
		if thread == 2 {
			panic(cause)
		}
	})
}
