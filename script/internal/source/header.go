package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Header is what the comments before a script's first statement declare.
type Header struct {
	Keys  []Param
	Args  []Param
	Codes []Code

	// Tagged says that the header has a tag of ours, so the script was written for the runner.
	Tagged     bool
	NoRollback bool
	Idempotent bool
	ReadOnly   bool
	Replicate  bool
}

// Type is what an argument must look like.
type Type string

// The types of argument. Keys are always Text.
const (
	Text    Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	JSON    Type = "json"
)

// Param is a key or an argument.
type Param struct {
	Name     string
	Type     Type
	Optional bool
	// Repeated takes all remaining values, which may be none.
	Repeated bool
}

// Code names a reply, or the first element of one.
type Code struct {
	Value   string
	Name    string
	Refusal bool
}

// DeclaresInput reports whether the header lists the script's keys and arguments.
func (h *Header) DeclaresInput() bool { return len(h.Keys)+len(h.Args) > 0 }

// Bounds returns how many values params take; most is -1 for any number.
func Bounds(params []Param) (least, most int) {
	for _, param := range params {
		if param.Repeated {
			return least, -1
		}
		if !param.Optional {
			least++
		}
	}
	return least, len(params)
}

// maxTags bounds the lines of a header.
const maxTags = 1000

var (
	tagLine   = regexp.MustCompile(`^[\s\pZ*=\[-]*@([\w-]+):?(.*)`)
	paramName = regexp.MustCompile(`^([\pL_][\pL\pN_-]*)(\?|\.\.\.)?:?$`)
	codeValue = regexp.MustCompile(`^(0|-?[1-9]\d{0,13}|[A-Za-z_][\w.:-]*)$`)
	codeName  = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	longClose = regexp.MustCompile(`(--)?\]=*\]$`)

	// The tags of Lua's documentation tools may stand beside ours.
	foreignTags = strings.Fields(`author brief class copyright date desc description diagnostic field file
		license module param return returns script see since todo tparam treturn type usage version`)
)

// Header parses the header, which may be empty.
func (f File) Header() (Header, *Error) {
	var (
		header  Header
		unknown *Error
		tags    int
	)
	for token := range f.Tokens() {
		if token.Kind != Comment {
			break
		}
		for i, line := range strings.Split(longClose.ReplaceAllString(token.Text, ""), "\n") {
			match := tagLine.FindStringSubmatch(line)
			if match == nil {
				continue
			}
			tag := strings.ToLower(match[1])
			known, fault := header.add(tag, strings.Fields(match[2]))
			if known {
				tags++
			} else if unknown == nil && !slices.Contains(foreignTags, tag) {
				unknown = &Error{token.Line + i, "the header has no tag @" + match[1],
					"use @key, @arg, @code, @refusal, @rollback, @idempotent, @readonly or @replicate"}
			}
			if tags > maxTags {
				fault = &Error{Reason: fmt.Sprintf("the header has more than %d tags", maxTags), Fix: "declare a list as name..."}
			}
			if fault != nil {
				fault.Line = token.Line + i
				return Header{}, fault
			}
		}
	}
	// A script that uses none of our tags was not written for us.
	if unknown != nil && tags > 0 {
		return Header{}, unknown
	}
	header.Tagged = tags > 0
	header.ReadOnly = header.ReadOnly || slices.Contains(f.Flags(), "no-writes")
	return header, nil
}

func (h *Header) add(tag string, words []string) (known bool, fault *Error) {
	words = append(words, "", "")
	switch tag {
	case "key":
		fault = addParam(&h.Keys, words[0], Text, "write -- @key stock")
	case "arg":
		fault = addParam(&h.Args, words[0], Type(strings.ToLower(cmp.Or(words[1], string(Text)))), "write -- @arg quantity integer")
	case "code", "refusal":
		fault = h.addCode(Code{Value: words[0], Name: words[1], Refusal: tag == "refusal"})
	case "rollback":
		setting := strings.ToLower(words[0])
		if h.NoRollback = setting == "off"; setting != "on" && setting != "off" {
			fault = &Error{Reason: fmt.Sprintf("@rollback cannot be %q", words[0]), Fix: "write -- @rollback off"}
		}
	case "idempotent":
		fault = setFlag(&h.Idempotent, tag, words[0])
	case "readonly":
		fault = setFlag(&h.ReadOnly, tag, words[0])
	case "replicate":
		fault = setFlag(&h.Replicate, tag, words[0])
	default:
		return false, nil
	}
	return true, fault
}

// setFlag refuses a value, so that "@idempotent false" is never read as its opposite.
func setFlag(flag *bool, tag, value string) *Error {
	if value != "" {
		return &Error{Reason: "@" + tag + " takes nothing after it", Fix: "leave the tag alone on its line, or remove the line"}
	}
	*flag = true
	return nil
}

func addParam(params *[]Param, word string, kind Type, example string) *Error {
	match := paramName.FindStringSubmatch(word)
	if match == nil {
		return &Error{Reason: fmt.Sprintf("%q is not a name", word), Fix: example}
	}
	param := Param{Name: match[1], Type: kind, Optional: match[2] == "?", Repeated: match[2] == "..."}
	var last Param
	if len(*params) > 0 {
		last = (*params)[len(*params)-1]
	}
	switch {
	case !slices.Contains([]Type{Text, Integer, Number, JSON}, kind):
		return &Error{Reason: fmt.Sprintf("%q is not a type", kind), Fix: "put string, integer, number or json after the name, and any description after that"}
	case slices.ContainsFunc(*params, func(other Param) bool { return other.Name == param.Name }):
		return &Error{Reason: param.Name + " is declared twice", Fix: "rename one"}
	case last.Repeated:
		return &Error{Reason: fmt.Sprintf("%s follows %s..., which takes all remaining values", param.Name, last.Name), Fix: "move it up"}
	case last.Optional && match[2] == "":
		return &Error{Reason: fmt.Sprintf("%s is required but follows the optional %s", param.Name, last.Name), Fix: "move it up, or write " + param.Name + "?"}
	}
	*params = append(*params, param)
	return nil
}

func (h *Header) addCode(code Code) *Error {
	const example = "write the reply and then its name: -- @code 1 ok, or -- @refusal -1 sold_out"
	switch {
	case !codeValue.MatchString(code.Value):
		return &Error{Reason: fmt.Sprintf("the code %q is neither a whole number nor a word", code.Value), Fix: example}
	case !codeName.MatchString(cmp.Or(code.Name, code.Value)):
		return &Error{Reason: "the code " + code.Value + " needs a name of letters, digits and underscores", Fix: example}
	case slices.ContainsFunc(h.Codes, func(other Code) bool { return other.Value == code.Value }):
		return &Error{Reason: "the code " + code.Value + " is declared twice", Fix: "remove one"}
	}
	code.Name = cmp.Or(code.Name, code.Value)
	h.Codes = append(h.Codes, code)
	return nil
}
