package limit

import "encoding/binary"

// packed is what is still unread of a reply from packed.lua.
type packed struct {
	numbers string
	words   []any
}

const numberSize = 8

// newPacked gives no numbers for a reply of another form.
func newPacked(reply any) packed {
	if numbers, isText := reply.(string); isText {
		return packed{numbers: numbers}
	}
	parts, _ := reply.([]any)
	if len(parts) == 0 {
		return packed{}
	}
	numbers, _ := parts[0].(string)
	return packed{numbers: numbers, words: parts[1:]}
}

func (p *packed) len() int { return len(p.numbers) / numberSize }

func (p *packed) skip(count int) { p.numbers = p.numbers[count*numberSize:] }

func (p *packed) number(index int) int64 {
	return int64(binary.BigEndian.Uint64([]byte(p.numbers[index*numberSize:][:numberSize])))
}

// word returns the word that the next number stands for, or "" if it is a count.
func (p *packed) word() string {
	if p.len() == 0 || p.number(0) >= 0 {
		return ""
	}
	if place := ^p.number(0); place < int64(len(p.words)) {
		if word, isText := p.words[place].(string); isText {
			return word
		}
	}
	return "a word that is missing"
}
