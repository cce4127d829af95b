package collectives_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/manyfold-go/manyfold/collectives"
)

func BenchmarkAllReduce(b *testing.B) {
	for name, connect := range map[string]connector{"in-process": inProcess, "unix": overGRPC("unix"), "tcp": overGRPC("tcp")} {
		for _, ranks := range []int{2, 4} {
			for _, bytes := range []int{8, 32 << 10, 1 << 20, 64 << 20} {
				b.Run(fmt.Sprintf("%s/ranks=%d/bytes=%d", name, ranks, bytes), func(b *testing.B) {
					b.SetBytes(int64(bytes))
					must(b, connect(b, ranks).run(b.Context(), Never, func(ctx context.Context, c *Comm) (err error) {
						data := make([]float64, bytes/8)
						for i := 0; i < b.N && err == nil; i++ {
							err = AllReduce(ctx, c, data, Sum)
						}
						return err
					}))
				})
			}
		}
	}
}
