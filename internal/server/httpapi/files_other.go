//go:build !unix

package httpapi

import "math"

func openFileLimit() int { return math.MaxInt32 }
