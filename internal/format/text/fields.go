package text

import "bytes"

// Delimiter separates fields. A space stands for any run of white space.
type Delimiter byte

// Delimiters gives the delimiters by name.
var Delimiters = map[string]Delimiter{"comma": ',', "semicolon": ';', "tab": '\t', "space": ' ', "pipe": '|'}

// Field returns the field at an offset, without its quotes or the blanks around it,
// and the offset of the next one. last says that this is then the start of the next record.
// A field whose quote does not close takes the rest of the block.
func (d Delimiter) Field(b []byte, at int) (field []byte, next int, last bool) {
	for d.isPadding(b[at]) {
		at++
	}
	start, quoted := at, b[at] == '"'
	if quoted {
		if at = closingQuote(b, start); at < 0 {
			return b[start:], len(b), true
		}
	}
	closing := at
	for b[at] != '\n' && b[at] != byte(d) && (d != ' ' || !IsBlank(b[at])) {
		at++
	}
	end := at
	for end > start && IsBlank(b[end-1]) {
		end--
	}
	if field = b[start:end]; quoted && end == closing+1 {
		if field = bytes.TrimSpace(b[start+1 : closing]); bytes.IndexByte(field, '"') >= 0 {
			field = bytes.ReplaceAll(field, []byte(`""`), []byte(`"`))
		}
	}
	next, last = d.After(b, at)
	return field, next, last
}

// After steps over the delimiter or line end at an offset.
func (d Delimiter) After(b []byte, at int) (next int, last bool) {
	if d == ' ' {
		if at = SkipBlanks(b, at); b[at] != '\n' {
			return at, false
		}
	}
	return at + 1, b[at] == '\n'
}

func (d Delimiter) isPadding(c byte) bool {
	return IsBlank(c) && c != '\n' && (c != byte(d) || d == ' ')
}

// Record appends the fields of the record at an offset, and returns the offset of the next.
func (d Delimiter) Record(b []byte, at int, fields [][]byte) (_ [][]byte, next int) {
	for last := false; !last; {
		var field []byte
		field, at, last = d.Field(b, at)
		fields = append(fields, field)
	}
	return fields, at
}

// IsBlankLine reports whether the line at an offset holds neither a field nor a delimiter.
func (d Delimiter) IsBlankLine(b []byte, at int) bool {
	for d.isPadding(b[at]) {
		at++
	}
	return b[at] == '\n'
}
