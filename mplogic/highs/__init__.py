"""Linear and integer programming by HiGHS: one interface, with a native and a WebAssembly back end."""
