package collectives_test

import (
	"context"
	"fmt"
	"log"

	"github.com/manyfold-go/manyfold/collectives"
)

// Four ranks each integrate a share of 4/(1+x²), and an all-reduce adds the shares.
func ExampleRun() {
	const steps = 100_000
	err := collectives.Run(context.Background(), 4, func(ctx context.Context, c *collectives.Comm) error {
		sum := []float64{0}
		for i := c.Rank(); i < steps; i += c.Size() {
			x := (float64(i) + 0.5) / steps
			sum[0] += 4 / (1 + x*x) / steps
		}
		if err := collectives.AllReduce(ctx, c, sum, collectives.Sum); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Printf("π ≈ %.6f after %d messages\n", sum[0], c.Stats().Messages)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: π ≈ 3.141593 after 2 messages
}
