// Package console is the operator's web page. It is plain files that use the HTTP API.
package console

import (
	"embed"
	"io/fs"
	"mime"
	"net/http"
	"path"
)

//go:embed static
var files embed.FS

// The page may load only its own files, and may not be framed.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Paths lists what Handler serves.
func Paths() []string {
	paths := []string{"/"}
	names, _ := fs.Glob(files, "static/*") // The pattern is valid.
	for _, name := range names {
		paths = append(paths, "/"+name)
	}
	return paths
}

// Handler serves the page at /, and its files under /static/.
func Handler() http.Handler {
	// Windows's registry may call scripts plain text, which browsers refuse to run.
	_ = mime.AddExtensionType(".js", "text/javascript")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		if name == "/" {
			name = "index.html"
		}
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, files, "static/"+name)
	})
}
