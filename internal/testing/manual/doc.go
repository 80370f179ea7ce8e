// Package manual tests the Markdown pages. `go test` checks their links and that the translations are
// level. `make docs` also runs their commands and programs against real servers.
//
// A page is run from top to bottom in one shell, in an empty folder with copies of the clone's examples.
// The language of a code block says what happens to it:
//
//	sh                 Each command must succeed.
//	console            Each command after "$ " must print the lines below it. "…" stands for any text,
//	                   and on a line of its own for any lines.
//	go, java, python   The page's fragments are joined into one program, which must succeed.
//	others             Nothing.
//
// Comments on the lines before a block, which readers do not see, change that:
//
//	<!-- file: NAME -->        Save the block under this name.
//	<!-- before: COMMAND -->   Run this first. $CLONE is the clone, and $SCRATCH the page's folder.
//	<!-- only: LANGUAGE -->    The page is run once for each language, and this block only in that run.
//	<!-- skip: REASON -->      Do not run the block.
//
// The ports that the pages name are replaced by free ones, and a command that ends in "&" is given time to
// listen. Redis is running unless the page starts its own.
package manual
