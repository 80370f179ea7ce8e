package main

type functionsCmd struct{}
