class Mill {
    void grind() {
        stone.feed(grain, 5);
    }
}
