package ledger

// DropConnections makes every later call open a new connection.
func (l *Ledger) DropConnections() {
	l.store.readers.SetMaxIdleConns(0)
	l.store.writers.SetMaxIdleConns(0)
}
