//go:build docs

package manual

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// fragments returns the page's blocks in a language that are neither skipped nor files of their own.
func (p page) fragments(language string) []block {
	return slices.DeleteFunc(slices.Clone(p.blocks), func(b block) bool {
		return b.language != language || b.file != "" || b.skip != ""
	})
}

func saveAs(name, content string, line int) command {
	return command{line: line, text: fmt.Sprintf("mkdir -p %q && cat >%q <<'END_OF_FILE'\n%sEND_OF_FILE", filepath.Dir(name), name, content)}
}

// clientPrograms returns the commands that run the page's Python and Java fragments.
func (p page) clientPrograms() (commands []command) {
	for _, program := range []struct{ language, file, frame, run string }{
		{"python", "fragments.py", "%s", "python3 fragments.py"},
		{
			"java", "Fragments.java",
			"import io.github.stockadego.client.*;\nimport java.time.*;\nimport java.util.*;\nimport java.util.concurrent.locks.*;\n" +
				"class Fragments { public static void main(String[] args) throws Exception {\n%s}}\n",
			`export CLASSPATH=classes$(printf ':%s' /usr/share/java/jackson-{core,databind,annotations}.jar) &&
				javac -encoding UTF-8 -sourcepath "$CLONE/clients/java/src/main/java" -d classes Fragments.java && java Fragments`,
		},
	} {
		fragments, code := p.fragments(program.language), ""
		for _, b := range fragments {
			code += b.text()
		}
		if code != "" {
			line := fragments[0].lines[0].number
			commands = append(commands, saveAs(program.file, fmt.Sprintf(program.frame, code), line), command{line: line, text: program.run})
		}
	}
	return commands
}

// buildGoFragments makes one program of all the pages' Go, since linking is slow. Its argument names the page to run.
func buildGoFragments(t *testing.T, pages []page, bin string) {
	frame, err := os.ReadFile("testdata/frame.go")
	must(t, err)
	source := string(frame) + "func init() {\n"
	for _, p := range pages {
		var body string
		fragments := p.fragments("go")
		for _, b := range fragments {
			body += "{\n" + checkedGo(t, p, b) // Each sees the names of those before it, and may declare them again.
		}
		source += fmt.Sprintf("pages[%q] = func() error {\n%s%s\nreturn nil\n}\n", p.path, body, strings.Repeat("}", len(fragments)))
	}
	file := filepath.Join(t.TempDir(), "fragments.go")
	must(t, os.WriteFile(file, []byte(source+"}\n"), 0o600))
	goCommand(t, "build", "-o", filepath.Join(bin, "go-fragments"), file)
}

// checkedGo adds what a fragment leaves out: it checks each err, and uses each variable.
// The compiler's messages name the page's lines.
func checkedGo(t *testing.T, p page, b block) string {
	const opening = "package p; func _() {"
	source, files := opening+b.text()+"}", token.NewFileSet()
	file, err := parser.ParseFile(files, p.path, source, 0)
	if err != nil {
		t.Fatalf("the block at %s:%d: %v", p.path, b.lines[0].number, err)
	}
	var checked strings.Builder
	for _, statement := range file.Decls[0].(*ast.FuncDecl).Body.List {
		start, end := files.Position(statement.Pos()), files.Position(statement.End())
		place := fmt.Sprintf("%s:%d", p.path, b.lines[start.Line-1].number)
		fmt.Fprintf(&checked, "//line %s\n%s\n", place, source[start.Offset:end.Offset])
		assignment, assigns := statement.(*ast.AssignStmt)
		if !assigns {
			continue
		}
		for _, left := range assignment.Lhs {
			if name, isName := left.(*ast.Ident); isName && name.Name == "err" {
				fmt.Fprintf(&checked, "if err != nil { return fmt.Errorf(\"%s: %%w\", err) }\n", place)
			} else if isName && name.Name != "_" {
				fmt.Fprintf(&checked, "_ = %s\n", name.Name)
			}
		}
	}
	return checked.String()
}

func goCommand(t *testing.T, args ...string) {
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = clone
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}
