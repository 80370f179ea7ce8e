// Package managedtest holds the tests that run every feature behind the limits of managed Redis services.
package managedtest
