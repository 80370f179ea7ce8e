package check

// checkCollection finds reads whose cost grows with a key or with the database.
func (c *checker) checkCollection(line int, name string, args []value) {
	wholeRange := len(args) >= 3 && args[1].constant == "0" && args[2].constant == "-1"
	switch {
	case len(args) > 0 && (name == "HGETALL" || hashWrites[name]):
		c.noteHash(line, name, args)
	case wholeCollections[name] != "":
		c.reportWhole(line, name, wholeCollections[name])
	case wholeRange && (name == "LRANGE" || name == "ZRANGE" || name == "ZREVRANGE"):
		c.reportWhole(line, name+" 0 -1", "read a bounded range")
	}
}

func (c *checker) reportWhole(line int, command, fix string) {
	c.advise(line, WholeCollection, command+" goes through a whole collection, and blocks Redis for as long as that takes", fix)
}

func (c *checker) noteHash(line int, name string, args []value) {
	key := args[0].identity()
	if c.hashes[key] == nil {
		c.hashes[key] = &hash{}
	}
	h := c.hashes[key]
	if name == "HGETALL" {
		h.readWholeAt = append(h.readWholeAt, line)
	}
	for i := 1; i < len(args); i += 2 {
		h.namedFields, h.otherFields = h.namedFields || args[i].literal, h.otherFields || !args[i].literal
	}
}

func (c *checker) checkHashes() {
	for _, h := range c.hashes {
		for _, line := range h.readWholeAt {
			if h.otherFields || !h.namedFields {
				c.reportWhole(line, "HGETALL", wholeCollections["HGETALL"])
			}
		}
	}
}
