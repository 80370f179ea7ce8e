// Package faulttest holds the tests that break Redis, the database or a process
// in the middle of a sale, one chosen fault at a time. Command chaos mixes them at random.
package faulttest
