package main

import (
	"errors"
	"fmt"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/ledger"
)

const (
	exitRefused     = 1
	exitUsage       = 2
	exitUnreachable = 3
)

// exitStatus ends the program with a code, after a command has said why itself.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func exitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, stockade.ErrRefused):
		return exitRefused
	case errors.Is(err, stockade.ErrInvalid), errors.Is(err, stockade.ErrNotFound):
		return exitUsage
	}
	return exitUnreachable
}

// withRemedy names the command that ends an error which any command can meet.
func withRemedy(err error) error {
	if errors.Is(err, ledger.ErrNeedsMigration) {
		return fmt.Errorf("%w; if this is the right database, run stockade ledger migrate", err)
	}
	return err
}

// exitAfter ends a command that has printed its failure, if there is one.
func exitAfter(failure error) error {
	if failure == nil {
		return nil
	}
	return exitStatus(exitCode(failure))
}
