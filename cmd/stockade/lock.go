package main

type lockCmd struct {
	Run     lockRunCmd     `cmd:"" help:"Run a command while holding a lock, like flock across machines."`
	Show    lockShowCmd    `cmd:"" help:"List the holders and waiters of one lock, or of all."`
	Release lockReleaseCmd `cmd:"" help:"Take a lock from its holder, and pass it on."`
}
