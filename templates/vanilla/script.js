// The page's behaviour goes here.
