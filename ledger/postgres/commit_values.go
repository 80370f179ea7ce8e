package postgres

import (
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// commitValues returns the parameters of commitStatement.
func commitValues(batch *backend.Batch, l layout) [][]byte {
	moves := backend.Rows{Table: movesTable}
	for i, move := range batch.Moves {
		moves.Add().Integer(int64(i + 1)).Integer(move.Shard.Sale).Integer(int64(move.Shard.Index)).Integer(move.Epoch).
			Integer(move.From.Seq).String(move.From.ID).Integer(move.To.Seq).String(move.To.ID).Integer(move.NewOrders)
	}
	values := parameters{encoded: make([][]byte, 0, 64), areScalar: l.oneCommit}
	values.addColumns(&moves)
	for i, rows := range batch.Steps {
		if values.areScalar = l.isScalar(i); !l.oneCommit {
			values.addIntegers(append([]int64{0}, rows.Ends...))
		}
		switch rows.Table.Owner {
		case backend.OfNewOrder:
			values.addIntegers(rows.Orders)
		case backend.OfChangedOrder:
			buyers, ids := make([]string, rows.Len), make([]string, rows.Len)
			for row, index := range rows.Orders {
				buyers[row], ids[row] = batch.Changed[index].Buyer, batch.Changed[index].ID
			}
			values.add(orderKeyColumns[0], backend.Values{Strings: buyers})
			values.add(orderKeyColumns[1], backend.Values{Strings: ids})
		}
		values.addColumns(rows)
	}
	return values.encoded
}

type parameters struct {
	encoded   [][]byte
	areScalar bool // of those that come next
}

func (p *parameters) addColumns(rows *backend.Rows) {
	for c, column := range rows.Table.Columns {
		p.add(column, rows.Columns[c])
	}
}

func (p *parameters) addIntegers(integers []int64) {
	p.add(backend.Column{Kind: backend.Integer}, backend.Values{Integers: integers})
}

func (p *parameters) add(column backend.Column, values backend.Values) {
	var encoded []byte
	if !p.areScalar {
		encoded = array(column, values)
	} else if !values.IsNull(column, 0) {
		encoded = array(column, values)[headerBytes+lengthBytes:]
	}
	p.encoded = append(p.encoded, encoded)
}

var elementTypes = [...]uint32{
	backend.Integer: pgtype.Int8OID, backend.Boolean: pgtype.BoolOID, backend.Time: pgtype.TimestamptzOID,
	backend.Text: pgtype.TextOID, backend.Binary: pgtype.ByteaOID,
}

const (
	headerBytes, lengthBytes = 20, 4 // of an array, and before each element
	nullLength               = math.MaxUint32
	// The server counts time in microseconds since the year 2000.
	epochMillis = 946_684_800_000
)

// array encodes a column in the server's binary format. pgx would box every element.
func array(column backend.Column, values backend.Values) []byte {
	count, size := len(values.Integers)+len(values.Strings), headerBytes+(lengthBytes+8)*len(values.Integers)
	for _, text := range values.Strings {
		size += lengthBytes + len(text)
	}
	out := make([]byte, 0, size)
	const dimensions, mayHaveNulls, lowerBound = 1, 1, 1
	for _, field := range [...]uint32{dimensions, mayHaveNulls, elementTypes[column.Kind], uint32(count), lowerBound} {
		out = binary.BigEndian.AppendUint32(out, field)
	}
	for row := range count {
		switch {
		case values.IsNull(column, row):
			out = binary.BigEndian.AppendUint32(out, nullLength)
		case column.Kind == backend.Integer:
			out = appendInt64(out, values.Integers[row])
		case column.Kind == backend.Time:
			out = appendInt64(out, (values.Integers[row]-epochMillis)*1000)
		case column.Kind == backend.Boolean:
			out = append(binary.BigEndian.AppendUint32(out, 1), byte(values.Integers[row]))
		default:
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(values.Strings[row]))), values.Strings[row]...)
		}
	}
	return out
}

func appendInt64(out []byte, value int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(out, 8), uint64(value))
}
