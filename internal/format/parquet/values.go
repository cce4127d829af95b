package parquet

import (
	"cmp"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	schema "github.com/parquet-go/parquet-go/format"

	"github.com/manyfold-go/manyfold/internal/dense"
)

// span is rows [lo, hi) of a row group that begins with the file's row first.
type span struct {
	group         parquet.RowGroup
	first, lo, hi int
}

// eachValue passes a column's values in the span to visit, in batches. The column has one value a row.
func (sp span) eachValue(column int, visit func([]parquet.Value)) error {
	pages := sp.group.ColumnChunks()[column].Pages()
	defer pages.Close()
	batch := make([]parquet.Value, 512)
	for row := 0; row < sp.hi; {
		page, err := pages.ReadPage()
		if err != nil {
			return err
		}
		end, values := row+int(page.NumValues()), page.Values()
		for row < min(end, sp.hi) && end > sp.lo {
			n, err := values.ReadValues(batch)
			if n == 0 {
				return cmp.Or(err, io.ErrNoProgress)
			}
			visit(batch[min(n, max(0, sp.lo-row)):min(n, sp.hi-row)])
			row += n
		}
		row = end
		parquet.Release(page)
	}
	return nil
}

type decoder func(parquet.Value) float64

// decoderFor returns nil for a column that cannot be read as numbers, and a reason for one that is left out unless chosen.
func decoderFor(leaf parquet.LeafColumn, declared schema.LogicalTypeValue) (_ decoder, reason string) {
	kind, unsigned := leaf.Node.Type().Kind(), false
	if leaf.MaxRepetitionLevel > 0 {
		return nil, "lists"
	}
	if _, half := declared.(*schema.Float16Type); half { // the library shows these as plain bytes
		return func(v parquet.Value) float64 { return dense.Array{Kind: dense.Float16, Bytes: v.ByteArray()}.At(0) }, ""
	}
	if logical := leaf.Node.Type().LogicalType(); logical != nil {
		switch logical := logical.Value.(type) {
		case nil:
		case *schema.IntType:
			unsigned = !logical.IsSigned
		case *schema.DecimalType:
			return decimals(kind, int(logical.Scale)), ""
		case *schema.DateType, *schema.TimeType, *schema.TimestampType:
			return nil, "times"
		default:
			return nil, "text"
		}
	}
	switch {
	case kind == parquet.Double:
		return parquet.Value.Double, ""
	case kind == parquet.Float:
		return func(v parquet.Value) float64 { return float64(v.Float()) }, ""
	case kind == parquet.Int32 && unsigned:
		return func(v parquet.Value) float64 { return float64(v.Uint32()) }, ""
	case kind == parquet.Int64 && unsigned:
		return func(v parquet.Value) float64 { return float64(v.Uint64()) }, ""
	case kind == parquet.Int32:
		return func(v parquet.Value) float64 { return float64(v.Int32()) }, ""
	case kind == parquet.Int64:
		return func(v parquet.Value) float64 { return float64(v.Int64()) }, ""
	case kind == parquet.Boolean:
		return func(v parquet.Value) float64 { return float64(v.Byte()) }, "true or false"
	case kind == parquet.Int96:
		return nil, "times"
	}
	return nil, "text"
}

// spellerFor returns how a column's values are written as names.
func spellerFor(leaf parquet.LeafColumn) func(parquet.Value) string {
	if logical := leaf.Node.Type().LogicalType(); logical != nil {
		switch logical := logical.Value.(type) {
		case *schema.DateType:
			return func(v parquet.Value) string { return time.Unix(86400*int64(v.Int32()), 0).UTC().Format(time.DateOnly) }
		case *schema.TimestampType:
			perSecond := map[string]int64{"MILLIS": 1e3, "MICROS": 1e6, "NANOS": 1e9}[logical.Unit.String()]
			return func(v parquet.Value) string {
				moment := time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)).UTC()
				if logical.IsAdjustedToUTC {
					return moment.Format(time.RFC3339Nano)
				}
				return strings.TrimSuffix(moment.Format(time.DateTime+".999999999"), " 00:00:00")
			}
		}
	}
	if leaf.Node.Type().Kind() == parquet.Double {
		return func(v parquet.Value) string { return strconv.FormatFloat(v.Double(), 'g', -1, 64) }
	}
	return parquet.Value.String
}

func decimals(kind parquet.Kind, scale int) decoder {
	unit := math.Pow10(scale)
	return func(v parquet.Value) float64 {
		switch kind {
		case parquet.Int32:
			return float64(v.Int32()) / unit
		case parquet.Int64:
			return float64(v.Int64()) / unit
		default: // big-endian two's complement
			digits := v.ByteArray()
			whole := new(big.Int).SetBytes(digits)
			if len(digits) > 0 && digits[0] >= 0x80 {
				whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
			}
			value, _ := whole.Float64()
			return value / unit
		}
	}
}
