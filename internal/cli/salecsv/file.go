package salecsv

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
)

const (
	maxFileBytes = 2 << 30
	// maxLineBytes and maxRowBytes keep a file that is no CSV, or has an unclosed quote, from filling memory.
	maxLineBytes = 64 << 10
	maxRowBytes  = 1 << 20
	// maxTitleLines is how far down the heading may stand.
	maxTitleLines = 50
	delimiters    = ",;\t|"
)

// File is a CSV file of items whose heading has been read. It is a private copy, so that
// what is imported is what was checked, even from a pipe or a file that is saved meanwhile.
type File struct {
	name        string
	body        *os.File // the lines after the heading
	headingLine int
	delimiter   rune
	// columns has an entry for each cell of a row. That of an ignored column is zero but for its name.
	columns []column
	skuAt   int
}

// Open reads all of input. The name is for messages, and ignored are the headings of columns to pass over.
func Open(name string, input io.Reader, ignored []string) (*File, error) {
	limited := &io.LimitedReader{R: input, N: maxFileBytes + 1}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	lines.Split(scanLines)
	f := &File{name: name}
	if err := f.readHeading(lines, ignored); err != nil {
		return nil, err
	}
	var err error
	if f.body, err = os.CreateTemp("", "stockade-import-"); err != nil {
		return nil, err
	}
	if err = f.copyBody(lines); limited.N == 0 {
		err = engine.Invalidf("%s is larger than %d GiB", name, maxFileBytes>>30)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close removes the copy.
func (f *File) Close() {
	_ = f.body.Close()
	_ = os.Remove(f.body.Name())
}

// scanLines ends a line at LF, CRLF, or the CR of a Macintosh CSV.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	if endsWithLoneCR := end >= 0 && data[end] == '\r' && end+1 < len(data) && data[end+1] != '\n'; endsWithLoneCR {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (f *File) mistake(line int, format string, args ...any) error {
	return &yamlfile.Error{File: f.name, Mistakes: []yamlfile.Mistake{{Line: line, Text: fmt.Sprintf(format, args...)}}}
}

func (f *File) scanError(lines *bufio.Scanner, line int) error {
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return f.mistake(line, "the line is longer than %d KiB", maxLineBytes>>10)
	case err != nil:
		return engine.Invalidf("%w", err)
	}
	return nil
}

// readHeading passes over titles, up to the first line that has the cell "sku". That line also shows the delimiter.
func (f *File) readHeading(lines *bufio.Scanner, ignored []string) error {
	for f.headingLine = 1; f.headingLine <= maxTitleLines && lines.Scan(); f.headingLine++ {
		for _, f.delimiter = range delimiters {
			cells, _ := f.reader(strings.NewReader(lines.Text())).Read()
			if f.skuAt = slices.IndexFunc(cells, func(cell string) bool { return sameHeading(cell, skuColumn) }); f.skuAt >= 0 {
				return f.setColumns(cells, ignored)
			}
		}
	}
	if err := f.scanError(lines, f.headingLine); err != nil {
		return err
	}
	return f.mistake(1, "no heading has the column sku; save the file as CSV in UTF-8, with a first row such as sku,stock")
}

func (f *File) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord = f.delimiter, -1
	return r
}

func (f *File) setColumns(headings, ignored []string) error {
	for i, heading := range headings {
		isThis := func(name string) bool { return sameHeading(name, heading) }
		known := slices.IndexFunc(columnNames(), isThis)
		switch {
		case isThis("") && i < f.skuAt: // row numbers, or a margin
			f.columns = append(f.columns, column{name: "margin"})
		case isThis(""):
			f.columns = append(f.columns, column{})
		case slices.ContainsFunc(ignored, isThis):
			f.columns = append(f.columns, column{name: heading})
		case known < 0:
			return f.mistake(f.headingLine, "unknown column %.60q; the columns are %s; name others with --ignore-columns",
				heading, strings.Join(columnNames(), ", "))
		case slices.ContainsFunc(headings[:i], isThis):
			return f.mistake(f.headingLine, "the column %s stands twice", columns[known].name)
		default:
			f.columns = append(f.columns, columns[known])
		}
	}
	return nil
}

func (f *File) copyBody(lines *bufio.Scanner) error {
	out := bufio.NewWriterSize(f.body, 64<<10) // It keeps the first error.
	number := f.headingLine + 1
	rowStart, rowBytes, quotes := number, 0, 0
	for ; lines.Scan(); number++ {
		line := lines.Bytes()
		if !utf8.Valid(line) {
			return f.mistake(number, "this line is not UTF-8; save the file as CSV UTF-8")
		}
		if rowBytes, quotes = rowBytes+len(line)+1, quotes+bytes.Count(line, []byte(`"`)); quotes%2 == 0 {
			rowStart, rowBytes = number+1, 0
		} else if rowBytes > maxRowBytes {
			return f.mistake(rowStart, `a quote is not closed; put a cell that has one in quotes, and double it, as in "12"" disc"`)
		}
		_, _ = out.Write(line)
		_ = out.WriteByte('\n')
	}
	return errors.Join(f.scanError(lines, number), out.Flush())
}

type row struct {
	line  int
	sku   string
	cells []string
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

// eachChunk visits the rows that are not empty, up to chunkSize at a time.
func (f *File) eachChunk(visit func([]row) error) error {
	r := f.reader(io.NewSectionReader(f.body, 0, 1<<62))
	var chunk []row
	for {
		cells, err := r.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return f.mistake(f.headingLine+syntax.StartLine, "not valid CSV: %v", syntax.Err)
		}
		switch {
		case errors.Is(err, io.EOF) && len(chunk) == 0:
			return nil
		case errors.Is(err, io.EOF):
			return visit(chunk)
		case err != nil:
			return err
		case !slices.ContainsFunc(cells, func(cell string) bool { return !isBlank(cell) }):
			continue
		}
		line, _ := r.FieldPos(0)
		next := row{line: f.headingLine + line, cells: cells}
		if f.skuAt < len(cells) {
			next.sku = fromInert(cells[f.skuAt])
		}
		if chunk = append(chunk, next); len(chunk) == chunkSize {
			if err := visit(chunk); err != nil {
				return err
			}
			chunk = chunk[:0]
		}
	}
}
