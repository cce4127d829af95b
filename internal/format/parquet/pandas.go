package parquet

import (
	"encoding/json"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// pandas is what that library notes about a frame beyond Parquet's own schema.
type pandas struct {
	index     []string   // the columns that hold it
	numbering *numbering // an index that is a range other than 0, 1, 2, …
	types     map[string]string
}

type numbering struct{ Start, Step int }

func readPandas(f *parquet.File) pandas {
	var metadata struct {
		IndexColumns []json.RawMessage `json:"index_columns"`
		Columns      []struct {
			Field string `json:"field_name"`
			Type  string `json:"numpy_type"`
		}
	}
	text, _ := f.Lookup("pandas")
	_ = json.Unmarshal([]byte(text), &metadata) // other writers leave no such entry
	p := pandas{types: map[string]string{}}
	for _, entry := range metadata.IndexColumns {
		name, numbers := "", numbering{}
		if json.Unmarshal(entry, &name) == nil {
			p.index = append(p.index, name)
		} else if json.Unmarshal(entry, &numbers) == nil && numbers != (numbering{0, 1}) && numbers.Step != 0 {
			p.numbering = &numbers
		}
	}
	for _, column := range metadata.Columns {
		p.types[column.Field] = column.Type
	}
	return p
}

// holdsTimes finds the durations and periods that Parquet stores as plain integers.
func (p pandas) holdsTimes(column string) bool {
	return strings.HasPrefix(p.types[column], "timedelta") || strings.HasPrefix(p.types[column], "period") || strings.HasPrefix(p.types[column], "duration")
}
