package postgres

import (
	"cmp"
	"database/sql/driver"
	"io"

	"github.com/jackc/pgx/v5"
)

// batchRows gives database/sql the rows of a batch's last query.
type batchRows struct {
	batch pgx.BatchResults
	rows  pgx.Rows
}

func (r batchRows) Columns() []string {
	fields := r.rows.FieldDescriptions()
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

func (r batchRows) Next(dest []driver.Value) error {
	if !r.rows.Next() {
		return cmp.Or(r.rows.Err(), io.EOF)
	}
	values, err := r.rows.Values()
	if err != nil {
		return err
	}
	for i, value := range values {
		if dest[i], err = driver.DefaultParameterConverter.ConvertValue(value); err != nil {
			return err
		}
	}
	return nil
}

func (r batchRows) Close() error {
	r.rows.Close()
	return r.batch.Close()
}
